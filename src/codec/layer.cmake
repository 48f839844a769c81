# Every file in a layer's kernels/ folder is built once for each instruction set: see isa.h. The file itself
# is the baseline build, and each other build is a generated file that includes it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    set(instruction_sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(instruction_sets neon)
endif()
set(avx2_flags -mavx2 -mfma -mf16c -mbmi2)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mavx512bf16)

# A fused multiply-add would round a decoded value differently from the format's own decoder. Short loops
# over vectors are meant to be unrolled, which takes -O3.
set(kernel_flags -ffp-contract=off)
if(NOT ASSAY_SANITIZE)
    list(APPEND kernel_flags -O3)
endif()

file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/*/kernels/*.c)
foreach(kernel IN LISTS kernels)
    set_source_files_properties(src/${kernel} PROPERTIES COMPILE_OPTIONS "${kernel_flags}")
    foreach(isa IN LISTS instruction_sets)
        set(variant ${PROJECT_BINARY_DIR}/${isa}/${kernel})
        string(TOUPPER ${isa} upper)
        file(CONFIGURE OUTPUT ${variant} CONTENT "#define VECTOR_${upper}\n#include \"${kernel}\"\n")
        set_source_files_properties(${variant} PROPERTIES COMPILE_OPTIONS "${kernel_flags};${${isa}_flags}")
        list(APPEND layer_sources ${variant})
    endforeach()
endforeach()
