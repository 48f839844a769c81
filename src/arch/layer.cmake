# The rule files are compiled into the library.
file(GLOB rule_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/*/*.rules)
set(embedded_rules ${PROJECT_BINARY_DIR}/embedded_rules.c)
add_custom_command(
    OUTPUT ${embedded_rules}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${embedded_rules}
            -P ${CMAKE_CURRENT_LIST_DIR}/embed_rules.cmake
    DEPENDS ${rule_files} ${CMAKE_CURRENT_LIST_DIR}/embed_rules.cmake
    COMMENT "Embedding the architecture rules"
    VERBATIM)
list(APPEND layer_sources ${embedded_rules})
