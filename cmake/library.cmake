# The library as other programs link it: only assay_* is visible.
add_library(assay_shared SHARED $<TARGET_OBJECTS:assay_objects>)
target_link_libraries(assay_shared PRIVATE assay_dependencies)
set_target_properties(assay_shared PROPERTIES OUTPUT_NAME assay VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})
