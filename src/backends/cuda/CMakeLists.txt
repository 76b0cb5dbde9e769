# The CUDA plug-in. tests/emulator builds the same sources a second time, for the host.
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
# PTX for the last one is included, so newer cards work too. Releases set "80-real;90".
set(default_architecture 90)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CUDA_ARCHITECTURES ${default_architecture}
    CACHE STRING "The compute capabilities to compile kernels for")
endif()
enable_language(CUDA)
if(NOT PROJECT_IS_TOP_LEVEL)
  # The cached choice is the parent's, or else nvcc's own. The kernels need 8.0 or later.
  list(FILTER CMAKE_CUDA_ARCHITECTURES EXCLUDE REGEX "^[1-7][0-9](-|$)")
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES ${default_architecture})
  endif()
endif()
# CMake 3.25.1 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_EXTENSIONS OFF)

# The project's flags are the host compiler's, so nvcc has to pass them on.
get_directory_property(host_options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
list(JOIN host_options "," forwarded)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
weft_add_cuda_plug_in(weft_cuda ${sources})
weft_use_internals(weft_cuda core/shared_library)
target_compile_options(weft_cuda PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:${host_options}>
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${forwarded},-fvisibility=hidden>"
  # Kernels call core's constexpr functions. A call to any other host function is only a warning.
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr --Werror=all-warnings>
  # As on the CPU, only the code may ask for a fused multiply-add.
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
# The static runtime opens the driver itself, so the plug-in loads on a machine that has none.
set_target_properties(weft_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static)
# cuBLASLt and cuDNN are opened on first use, and the toolkit's folder is one place to look.
set_target_properties(weft_cuda PROPERTIES
  INSTALL_RPATH "$ORIGIN;${CUDAToolkit_LIBRARY_DIR}" BUILD_WITH_INSTALL_RPATH ON)
target_link_options(weft_cuda PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
