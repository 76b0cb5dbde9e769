# One libFuzzer program for each parser. `./run fuzz` builds and runs them.
option(WEFT_FUZZ "Build the fuzzers, which need Clang" OFF)

find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
set(root ${PROJECT_SOURCE_DIR})
include_directories(.. ${root}/examples)
link_libraries(weft ZLIB::ZLIB nlohmann_json::nlohmann_json)
add_compile_definitions(WEFT_TESTS_DIR="${root}/tests")
file(GLOB fuzzers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_fuzzer.cpp)

if(NOT WEFT_FUZZ)
  # Never built. It gives clang-tidy their compile commands.
  add_library(weft_fuzzers OBJECT EXCLUDE_FROM_ALL driver.cpp ${fuzzers})
  return()
endif()

# Only code that looks at a file's contents guides the search, and is worth optimising.
set(guiding -O1 -fsanitize=fuzzer-no-link)
file(GLOB parsers ${root}/src/io/*.cpp ${root}/src/optim/*.cpp)
foreach(name data/cifar data/idx data/loader data/mnist nn/state_dict)
  list(APPEND parsers ${root}/src/${name}.cpp)
endforeach()
set_property(SOURCE ${parsers} TARGET_DIRECTORY weft_objects
  APPEND PROPERTY COMPILE_OPTIONS ${guiding})

# The rest of the library only has to build quickly.
set_property(SOURCE ${parsers} ${root}/src/core/fail.cpp TARGET_DIRECTORY weft_objects
  PROPERTY SKIP_PRECOMPILE_HEADERS ON)
target_precompile_headers(weft_objects PRIVATE
  <algorithm> <atomic> <cmath> <functional> <map> <memory> <numeric> <variant> <fmt/core.h>)
target_compile_definitions(weft_objects PRIVATE HWY_COMPILE_ONLY_SCALAR)

add_library(weft_fuzz_driver OBJECT driver.cpp)
target_compile_options(weft_fuzz_driver PRIVATE -O1)
foreach(source ${fuzzers})
  string(REGEX REPLACE "(.*)_fuzzer.cpp" "weft-fuzz-\\1" program ${source})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE weft_fuzz_driver -fsanitize=fuzzer)
endforeach()

# The tokenizer is one of the examples.
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
file(GLOB tokenizer ${root}/examples/text/*.cpp ${root}/examples/common/json.cpp)
list(FILTER tokenizer EXCLUDE REGEX /generation.cpp$)
set_property(SOURCE ${tokenizer} PROPERTY COMPILE_OPTIONS ${guiding})
target_sources(weft-fuzz-tokenizer PRIVATE ${tokenizer})
target_link_libraries(weft-fuzz-tokenizer PRIVATE ${PCRE2_LIBRARY})
