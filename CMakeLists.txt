cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 DESCRIPTION "Tensors, autograd and neural networks" LANGUAGES CXX)

# Unlike CMake's default, the libraries are shared unless asked otherwise: plug-ins need that.
if(NOT DEFINED BUILD_SHARED_LIBS)
  set(BUILD_SHARED_LIBS ON)
endif()

# docs/installing.md describes these.
include(CMakeDependentOption)
cmake_dependent_option(WEFT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL}
  BUILD_SHARED_LIBS OFF)
option(WEFT_BUILD_PROGRAMS "Build the examples and weft-bench" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_VISION "Build weft::vision, which needs libpng and libjpeg" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_DIST "Build weft::dist, if there is an MPI" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(WEFT_BUILD_CUDA "Build the CUDA plug-in, if there is a toolkit" ON
  BUILD_SHARED_LIBS OFF)
option(WEFT_BUILD_PYTHON "Build the Python module" OFF)
option(WEFT_BUILD_AVX512 "Build the AVX-512 kernels, on x86" ON)
option(WEFT_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)
set(WEFT_SANITIZE "" CACHE STRING "The sanitizers to build with, as -fsanitize= takes them")
if(NOT BUILD_SHARED_LIBS)
  message(STATUS "Weft builds static libraries, and so neither the CUDA plug-in nor the tests")
endif()

include(cmake/settings.cmake)
include(cmake/libraries.cmake)
include(cmake/cuda.cmake)
add_subdirectory(src)
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/deb.cmake)
endif()

if(WEFT_BUILD_PROGRAMS)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(WEFT_BUILD_PYTHON)
  add_subdirectory(python)
  if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
    add_subdirectory(tests/python)
  endif()
endif()

if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/package)
  add_subdirectory(tests/fuzz)
endif()
