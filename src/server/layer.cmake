# The server and the report are part of the program, and so is the page that both show.
file(GLOB server_sources CONFIGURE_DEPENDS src/server/*.c)
file(GLOB web_files CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/*.svg)
add_custom_command(OUTPUT web_assets.c DEPENDS ${web_files} src/server/embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${web_files}" -DOUTPUT=web_assets.c
                           -P ${PROJECT_SOURCE_DIR}/src/server/embed.cmake)
target_sources(assay PRIVATE ${server_sources} web_assets.c)
