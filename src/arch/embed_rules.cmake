# cmake -DROOT=<project> -DOUTPUT=<C file> -P embed_rules.cmake
# Writes the rule files, and an index of what each defines, as the arrays of embedded.h.
cmake_minimum_required(VERSION 3.20)

file(GLOB paths RELATIVE ${ROOT} ${ROOT}/rules/*/*.rules)
set(offset 0)
foreach(path IN LISTS paths)
    file(STRINGS ${ROOT}/${path} headings REGEX "^(arch|gguf|part) ")
    string(REGEX MATCHALL "(^|;)(arch|gguf|part) [-A-Za-z0-9_., ]+" headings "${headings}")
    foreach(heading IN LISTS headings)
        string(REGEX MATCHALL "[^, ]+" names "${heading}")
        list(POP_FRONT names kind)
        foreach(name IN LISTS names)
            if(DEFINED file_of_${kind}_${name})
                message(FATAL_ERROR "${path}: ${kind} ${name} is also in ${file_of_${kind}_${name}}")
            endif()
            set(file_of_${kind}_${name} ${path})
            list(APPEND index "{\"${kind} ${name}\", ${offset}},\n")
        endforeach()
    endforeach()

    string(HEX ${path} name)
    file(READ ${ROOT}/${path} text HEX)
    string(LENGTH "${name}00${text}00" digits)
    math(EXPR offset "${offset} + ${digits} / 2")
    string(REGEX REPLACE ".." "0x\\0," bytes "${name}00${text}00")
    string(APPEND files "${bytes}\n")
endforeach()

list(SORT index)
list(JOIN index "" index)
file(WRITE ${OUTPUT} "#include \"arch/embedded.h\"
const unsigned char embedded_rules[] = {\n${files}};
const embedded_definition embedded_definitions[] = {\n${index}};
const size_t embedded_definition_count = COUNT_OF(embedded_definitions);
")
