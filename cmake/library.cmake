# What is built for other programs: the libraries, the manual, the Python module, and the packages of them.
if(SKBUILD OR (ASSAY_TESTS AND NOT ASSAY_SANITIZE))
    include(cmake/python.cmake)
endif()
if(SKBUILD OR ASSAY_SANITIZE)
    return()
endif()

add_library(assay_shared SHARED $<TARGET_OBJECTS:assay_objects>)
target_link_libraries(assay_shared PRIVATE assay_dependencies)
set_target_properties(assay_shared PROPERTIES OUTPUT_NAME assay VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# An archive of the objects would export every internal name. Joined into one object, the hidden names can be
# made local, which Apple's linker does by itself.
set(joined ${PROJECT_BINARY_DIR}/assay.o)
if(NOT APPLE)
    set(localize COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${joined})
endif()
add_custom_command(OUTPUT ${joined}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${joined} $<TARGET_OBJECTS:assay_objects>
    ${localize}
    DEPENDS assay_objects $<TARGET_OBJECTS:assay_objects> COMMAND_EXPAND_LISTS VERBATIM)
add_library(assay_static STATIC ${joined})
set_target_properties(assay_static PROPERTIES OUTPUT_NAME assay LINKER_LANGUAGE C)

include(GNUInstallDirs)
include(cmake/install.cmake)
include(cmake/manual.cmake)
include(cmake/debian.cmake)
