find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

# The library under test keeps its own flags. Tests only call it, so they are built for compile time.
add_compile_options(-O0 -Wno-unused-result)
add_compile_definitions(WEFT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
include_directories(. ${PROJECT_SOURCE_DIR}/src)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
list(FILTER tests EXCLUDE REGEX "/tests/package/")
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)

add_executable(weft-tests ${tests} ${support})
target_link_libraries(weft-tests PRIVATE
  weft GTest::gtest nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_precompile_headers(weft-tests PRIVATE support/expect.h)

# One run of the suite for each instruction set.
file(GENERATE OUTPUT instruction_sets.cmake INPUT instruction_sets.cmake.in)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/instruction_sets.cmake)
