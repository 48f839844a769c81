# Each test_*.c is one cmocka program, linked against the library's internals.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
file(GLOB unit_tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS unit_tests)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE assay_internal PkgConfig::cmocka)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# Run by tests/cli/test_out_of_memory.py, which makes its inputs.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_executable(starve starve.c)
    target_link_libraries(starve PRIVATE assay_internal)
    target_link_options(starve PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)
endif()
