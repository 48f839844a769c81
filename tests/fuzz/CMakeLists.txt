# Each fuzz_*.c is one libFuzzer program. tools/fuzz.sh builds and runs them.
add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    if(ASSAY_SANITIZE MATCHES fuzzer)
        add_executable(${name} ${source} harness.c)
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(${name} OBJECT ${source} harness.c) # so that they keep compiling, and are linted
    endif()
    target_link_libraries(${name} PRIVATE assay_internal)
    add_dependencies(fuzzers ${name})
endforeach()
