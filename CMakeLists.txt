cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 DESCRIPTION "Tensors, autograd and neural networks" LANGUAGES CXX)

option(WEFT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_PROGRAMS "Build the examples and weft-bench" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_VISION "Build weft::vision, which needs libpng and libjpeg" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_CUDA "Build the CUDA plug-in, if there is a toolkit" ON)
option(WEFT_BUILD_PYTHON "Build the Python module" OFF)
option(WEFT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WEFT_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Everything here applies to this project's own targets. No flag reaches a user's.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${WEFT_WARNINGS_AS_ERRORS})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A fused multiply-add rounds differently, so only the code may ask for one.
add_compile_options(-Wall -Wextra -ffp-contract=off)
if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(WEFT_ADDRESS_SANITIZER)
endif()

include(cmake/cuda.cmake)
add_subdirectory(src)
include(cmake/package.cmake)

if(WEFT_BUILD_PROGRAMS)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(WEFT_BUILD_PYTHON)
  add_subdirectory(python)
  if(NOT SKBUILD)
    add_subdirectory(tests/python)
  endif()
endif()

if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/package)
endif()
