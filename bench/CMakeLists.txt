find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft-bench ${sources})
target_link_libraries(weft-bench PRIVATE weft_networks CLI11::CLI11)
# Parsing flags is most of this program's compile time, and none of what it measures.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

# peers/costs.py compiles this itself. The target is what lets clang-tidy see it.
add_executable(weft-add EXCLUDE_FROM_ALL peers/programs/add_weft.cpp)
target_link_libraries(weft-add PRIVATE weft::weft)
