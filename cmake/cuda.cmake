# Finds the CUDA toolkit. Without one, Weft builds for the CPU alone.
find_package(CUDAToolkit 13 QUIET)
if(CUDAToolkit_FOUND)
  find_path(WEFT_CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(NOT CUDAToolkit_FOUND OR NOT WEFT_CUDNN_INCLUDE_DIR)
  message(STATUS "Weft builds for the CPU alone: CUDA 13 with cuDNN was not found")
  return()
endif()
set(weft_has_cuda_toolkit ON)

# What the real plug-in and the emulated one have in common.
function(weft_add_cuda_plug_in target)
  add_library(${target} MODULE ${ARGN})
  weft_use_internals(${target} core/fail core/layout)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME weft_cuda)
  target_include_directories(${target} SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS} ${WEFT_CUDNN_INCLUDE_DIR})
  target_link_libraries(${target} PRIVATE weft ${CMAKE_DL_LIBS})
endfunction()
