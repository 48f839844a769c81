# The Python package: in the build folder for the tests, and in the wheel that scikit-build-core makes.
find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${PROJECT_BINARY_DIR}/python/assay)
Python_add_library(assay_python MODULE python/native.c)
target_link_libraries(assay_python PRIVATE assay_internal)
set_target_properties(assay_python PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})

if(NOT SKBUILD)
    file(MAKE_DIRECTORY ${package})
    file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/assay python/assay/*.py)
    foreach(module IN LISTS modules)
        file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/assay/${module} ${package}/${module} SYMBOLIC)
    endforeach()
    return()
endif()

install(TARGETS assay_python DESTINATION assay)
install(TARGETS assay DESTINATION ${SKBUILD_SCRIPTS_DIR})

# auditwheel copies in what is linked, and can't see what is loaded with dlopen. Once these are in the wheel it
# adds what they need in turn. It also moves the program beside the package, so one path serves both.
option(ASSAY_BUNDLE "Put the libraries that are loaded on first use into the wheel" OFF)
if(ASSAY_BUNDLE)
    set_source_files_properties(src/base/dynamic.c PROPERTIES
        COMPILE_DEFINITIONS [[ASSAY_BUNDLED_LIBRARIES="$ORIGIN/../assay/bundled"]])
    foreach(library libcurl.so.4 libcrypto.so.3 libmicrohttpd.so.12)
        find_library(${library}_link ${library} REQUIRED)
        file(REAL_PATH ${${library}_link} file)
        install(FILES ${file} DESTINATION assay/bundled RENAME ${library})
    endforeach()
endif()
