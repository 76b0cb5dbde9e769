find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft-bench ${sources})
target_link_libraries(weft-bench PRIVATE weft::weft CLI11::CLI11)
# Parsing flags is most of this program's compile time, and none of what it measures.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
