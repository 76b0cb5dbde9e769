find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

if(weft_has_cuda_toolkit)
  add_subdirectory(emulator)
endif()

# The library under test keeps its own flags. Tests only call it, so they are built for compile time.
add_compile_options(-O0 -Wno-unused-result)
set(stand_in_dir ${CMAKE_CURRENT_BINARY_DIR}/stand_in)
add_compile_definitions(
  WEFT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}" WEFT_STAND_IN_DIR="${stand_in_dir}")
include_directories(. ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
link_libraries(GTest::gtest)

# It has a folder of its own, so that only the tests find it.
add_library(weft_stand_in MODULE stand_in/stand_in.cpp)
set_target_properties(weft_stand_in PROPERTIES
  OUTPUT_NAME weft_cuda LIBRARY_OUTPUT_DIRECTORY ${stand_in_dir} LINK_LIBRARIES weft)
target_compile_options(weft_stand_in PRIVATE -O1)
file(WRITE ${stand_in_dir}/damaged/libweft_cuda.so "This is not a shared library.\n")

# These loop over every element of every sample, so optimising them pays.
set(loops support/expect.cpp harness/fixture.cpp harness/input.cpp)
add_library(weft_test_loops OBJECT ${loops})
target_compile_options(weft_test_loops PRIVATE -O2)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  *_test.cpp *_rows.cpp harness/*.cpp support/*.cpp)
list(FILTER sources EXCLUDE REGEX "^(cuda_libraries|dist|models|package|robustness)/")
if(NOT WEFT_BUILD_VISION)
  list(FILTER sources EXCLUDE REGEX "^vision/")
endif()
set(internal ${sources})
list(FILTER internal INCLUDE REGEX "_internal_test.cpp$")
list(REMOVE_ITEM sources ${internal} ${loops})

set(WEFT_TESTS_MATCHING "" CACHE STRING "Build only the test files whose paths match this pattern")
if(WEFT_TESTS_MATCHING)
  set(unwanted ${sources})
  list(FILTER unwanted INCLUDE REGEX "_(test|rows).cpp$")
  list(FILTER unwanted EXCLUDE REGEX ${WEFT_TESTS_MATCHING})
  list(REMOVE_ITEM sources ${unwanted})
endif()

add_executable(weft-tests ${sources})
target_link_libraries(weft-tests PRIVATE
  weft $<TARGET_NAME_IF_EXISTS:weft_vision> weft_test_loops nlohmann_json::nlohmann_json ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_precompile_headers(weft-tests PRIVATE support/expect.h)
add_dependencies(weft-tests weft_stand_in)

# A training run that the checkpoint tests kill and resume.
add_executable(weft-trainee io/trainee.cpp)
set_target_properties(weft-trainee PROPERTIES LINK_LIBRARIES weft)
add_dependencies(weft-tests weft-trainee)

# What the shared library hides is reached by linking its objects instead.
add_executable(weft-internal-tests ${internal})
target_link_libraries(weft-internal-tests PRIVATE weft_objects weft_test_loops GTest::gtest_main)
add_test(NAME internals COMMAND weft-internal-tests --gtest_brief=1)

# It replaces malloc and the locks, and forks among busy threads. A sanitizer allows neither.
if(NOT WEFT_SANITIZE)
  file(GLOB robustness CONFIGURE_DEPENDS robustness/*.cpp)
  add_executable(weft-robustness-tests ${robustness})
  target_link_libraries(weft-robustness-tests PRIVATE
    weft weft_test_loops GTest::gtest_main ${CMAKE_DL_LIBS})
  add_test(NAME robustness COMMAND weft-robustness-tests --gtest_brief=1)
endif()

if(WEFT_BUILD_PROGRAMS)
  add_subdirectory(models)
endif()

if(weft_has_cuda_toolkit)
  add_subdirectory(cuda_libraries)
endif()
set_source_files_properties(backends/cuda/runtime_test.cpp PROPERTIES
  COMPILE_DEFINITIONS WEFT_LIBRARY_DIR="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

function(add_emulated_test name filter variable)
  if(weft_has_cuda_toolkit)
    add_test(NAME ${name} COMMAND weft-tests --gtest_brief=1 --gtest_filter=${filter})
  else()
    set(name "${name} (needs the CUDA toolkit)")
    add_test(NAME ${name} COMMAND sh -c "exit 77")
  endif()
  set_tests_properties(${name} PROPERTIES LABELS cuda-emulated SKIP_RETURN_CODE 77 ENVIRONMENT
    "WEFT_PLUGIN_DIR=${CMAKE_CURRENT_BINARY_DIR}/emulator;${variable}")
endfunction()
# The op harness, with its LeNet-5 training, and the CUDA tests, on the emulator in each order.
foreach(order forward reverse)
  add_emulated_test(cuda-emulated.${order} Rows/*:*Cuda*:PlugIn.* WEFT_EMULATOR_ORDER=${order})
endforeach()
# Few tests are large enough to reach cuBLASLt and cuDNN in float32 otherwise.
add_emulated_test(cuda-emulated.libraries
  Rows/matmul.*:Rows/conv*:Rows/attention.*:CudaMatmul.*:CudaConv*:CudaAttention.*
  WEFT_PREFER_CUDA_LIBRARIES=1)

add_subdirectory(dist)
add_subdirectory(docs)

# One run of the suite for each instruction set.
file(GENERATE OUTPUT instruction_sets.cmake INPUT instruction_sets.cmake.in)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES
  ${CMAKE_CURRENT_BINARY_DIR}/instruction_sets.cmake)
