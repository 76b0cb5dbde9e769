# The CUDA plug-in's own sources, built by the host's compiler on an imitation of CUDA's runtime.
# It has a folder of its own, so that only the tests find it, and it is never installed.
set(plug_in ${PROJECT_SOURCE_DIR}/src/backends/cuda)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${plug_in}/*.cu)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${plug_in}/*.cpp *.cpp)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)

weft_add_cuda_plug_in(weft_cuda_emulated ${kernels} ${sources})
set_target_properties(weft_cuda_emulated PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Its cuda_runtime.h comes before the toolkit's. Every other header is the toolkit's own.
target_include_directories(weft_cuda_emulated BEFORE PRIVATE include ..)
target_compile_options(weft_cuda_emulated PRIVATE -O1 -fno-strict-aliasing -Wno-unknown-pragmas)
# The scheduler is the innermost loop of every test, and jumps between stacks.
set_source_files_properties(async_copies.cpp threads.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=all;-fcf-protection=none")

# Its cuBLASLt computes with a real column-major BLAS.
find_library(OPENBLAS_LIBRARY openblas REQUIRED)
target_link_libraries(weft_cuda_emulated PRIVATE ${OPENBLAS_LIBRARY})
# Tests play a host program that calls the runtime itself.
set_source_files_properties(devices.cpp memory.cpp streams.cpp PROPERTIES
  COMPILE_OPTIONS -fvisibility=default)
target_link_options(weft_cuda_emulated PRIVATE LINKER:-Bsymbolic-functions)
