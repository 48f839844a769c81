cmake_minimum_required(VERSION 3.20)

file(STRINGS include/assay.h version_line REGEX "define ASSAY_VERSION")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/assay.h)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(assay VERSION ${version} LANGUAGES C
        DESCRIPTION "Inspect, check and compare model checkpoints without loading them")

option(ASSAY_WERROR "Treat warnings as errors" OFF)
option(ASSAY_TESTS "Build the unit tests" OFF)
set(ASSAY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

# The library's layers, lowest first. A layer with more to build than its C files has a layer.cmake.
set(ASSAY_LAYERS base store codec format packing model arch analysis report command)
add_library(assay_objects OBJECT)
target_include_directories(assay_objects PUBLIC include src)
target_link_libraries(assay_objects PUBLIC assay_dependencies)
foreach(layer IN LISTS ASSAY_LAYERS)
    file(GLOB_RECURSE layer_sources CONFIGURE_DEPENDS src/${layer}/*.c)
    include(src/${layer}/layer.cmake OPTIONAL)
    target_sources(assay_objects PRIVATE ${layer_sources})
endforeach()

add_library(assay_internal STATIC $<TARGET_OBJECTS:assay_objects>)
target_include_directories(assay_internal PUBLIC include src)
target_link_libraries(assay_internal PUBLIC assay_dependencies)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(assay ${cli_sources})
target_link_libraries(assay PRIVATE assay_internal)

include(cmake/library.cmake)
include(src/server/layer.cmake OPTIONAL)
if(ASSAY_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/fuzz)
    add_executable(in_process bench/in_process.c)
    target_link_libraries(in_process PRIVATE assay_internal)
endif()
