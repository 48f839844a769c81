# `cpack` in the build folder makes a .deb.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The assay maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Says what a GGUF, safetensors or PyTorch checkpoint is, whether it is sound,
what is in its weights, what changed and whether it fits. Includes the C library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)

# dpkg-shlibdeps finds what is linked. What is loaded with dlopen has to be named.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libcurl4 | libcurl4t64, libssl3 | libssl3t64, libmicrohttpd12 | libmicrohttpd12t64")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
