find_package(CLI11 REQUIRED)

file(GLOB demo_sources CONFIGURE_DEPENDS demo/*.cpp)
add_executable(weft-demo ${demo_sources})
target_link_libraries(weft-demo PRIVATE weft::weft CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(demo/flags.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(weft-lenet5 lenet5.cpp)
target_link_libraries(weft-lenet5 PRIVATE weft::weft)

# What follows spends its time in the library, so a higher level would only slow the build.
add_compile_options($<$<CONFIG:Release>:-O1>)

# weft-bench times these too.
file(GLOB network_sources CONFIGURE_DEPENDS networks/*.cpp)
add_library(weft_networks STATIC ${network_sources})
target_include_directories(weft_networks PUBLIC .)
target_link_libraries(weft_networks PUBLIC weft::weft)
