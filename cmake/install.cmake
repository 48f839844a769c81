# The program, the libraries and the header, with files by which pkg-config and CMake find them.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/assay)

set_target_properties(assay_shared PROPERTIES EXPORT_NAME assay)
set_target_properties(assay_static PROPERTIES EXPORT_NAME static)
get_target_property(linked assay_dependencies INTERFACE_LINK_LIBRARIES)
list(TRANSFORM linked REPLACE Threads::Threads pthread)
target_link_libraries(assay_static INTERFACE ${linked})

install(TARGETS assay)
install(TARGETS assay_shared assay_static EXPORT assay INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/assay.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ examples TYPE DOC PATTERN __pycache__ EXCLUDE)

install(EXPORT assay NAMESPACE assay:: FILE assay-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(assay-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/assay-config-version.cmake DESTINATION ${package_folder})

# Its paths start from the file itself, so they hold for whatever prefix is chosen when installing.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT assay.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@to_headers@

Name: assay
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lassay
Libs.private: -lyaml -lpcre2-8 -pthread -lm -ldl
]])
install(FILES ${PROJECT_BINARY_DIR}/assay.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
