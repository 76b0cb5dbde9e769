set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out MPI's obsolete C++ bindings")
find_package(MPI QUIET COMPONENTS CXX GLOBAL)
if(NOT MPI_FOUND)
  message(STATUS "Weft builds without weft::dist: MPI was not found")
  return()
endif()

# NCCL is opened on first use, so only its header is needed here.
if(weft_has_cuda_toolkit)
  find_path(WEFT_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
file(GLOB dist_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
if(WEFT_NCCL_INCLUDE_DIR)
  list(REMOVE_ITEM dist_sources no_nccl.cpp)
else()
  list(FILTER dist_sources EXCLUDE REGEX ^nccl_)
endif()

weft_add_library(weft_dist dist ${dist_sources})
weft_use_internals(weft_dist core/fail core/layout core/shared_library)
target_link_libraries(weft_dist PUBLIC weft PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
# Its time goes to MPI and to the main library's kernels.
target_compile_options(weft_dist PRIVATE $<$<CONFIG:Release>:-O1>)
if(WEFT_NCCL_INCLUDE_DIR)
  target_include_directories(weft_dist SYSTEM PRIVATE
    ${WEFT_NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  set_property(TARGET weft_dist APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()
