cmake_minimum_required(VERSION 3.20)
project(inspect C)

find_package(assay 0.1 REQUIRED)
add_executable(inspect inspect.c)
target_link_libraries(inspect PRIVATE assay::assay)

add_executable(inspect-static inspect.c)
target_link_libraries(inspect-static PRIVATE assay::static)
