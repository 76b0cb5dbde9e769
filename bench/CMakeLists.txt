find_package(CLI11 REQUIRED)

add_library(weft_workloads OBJECT layer_by_layer.cpp models.cpp reference.cpp workloads.cpp)
target_include_directories(weft_workloads PUBLIC .)
target_link_libraries(weft_workloads PUBLIC weft_networks)

add_executable(weft-bench main.cpp timing.cpp)
target_link_libraries(weft-bench PRIVATE weft_workloads CLI11::CLI11)
# Parsing flags is most of this program's compile time, and none of what it measures.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

# peers/costs.py compiles this itself. The target is what lets clang-tidy see it.
add_executable(weft-add EXCLUDE_FROM_ALL peers/programs/add_weft.cpp)
target_link_libraries(weft-add PRIVATE weft::weft)

find_package(nlohmann_json REQUIRED)
add_executable(weft-sweep EXCLUDE_FROM_ALL sweep/main.cpp timing.cpp)
target_link_libraries(weft-sweep PRIVATE weft::weft nlohmann_json::nlohmann_json)
target_compile_options(weft-sweep PRIVATE -O1)

find_package(hwy REQUIRED)
add_executable(weft-limits EXCLUDE_FROM_ALL limits/main.cpp)
target_include_directories(weft-limits PRIVATE .)
target_link_libraries(weft-limits PRIVATE hwy::hwy)

if(TARGET weft_dist)
  add_executable(weft-bench-dist EXCLUDE_FROM_ALL dist/main.cpp)
  target_link_libraries(weft-bench-dist PRIVATE weft_workloads weft::dist)
endif()

# It stands in for the library's threads, so it lives with the tests, which may see internals.
find_package(fmt REQUIRED)
add_library(weft_spread OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/spread/main.cpp)
target_link_libraries(weft_spread PRIVATE weft_objects weft_workloads)
add_executable(weft-spread EXCLUDE_FROM_ALL)
# Of two definitions of `run_on_threads`, the first wins.
target_link_libraries(weft-spread PRIVATE weft_spread weft_objects weft_workloads)
target_link_options(weft-spread PRIVATE LINKER:--allow-multiple-definition)
