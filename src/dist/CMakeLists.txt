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

# The main library hides its error messages and layout functions, so this one links them in too.
add_library(weft_dist SHARED ${dist_sources}
  "$<FILTER:$<TARGET_OBJECTS:weft_objects>,INCLUDE,/core/(fail|layout)[.]cpp[.]o$>")
add_library(weft::dist ALIAS weft_dist)
set_target_properties(weft_dist PROPERTIES EXPORT_NAME dist INSTALL_RPATH $ORIGIN
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(weft_dist PRIVATE ..)
target_include_directories(weft_dist SYSTEM PRIVATE
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(weft_dist PUBLIC weft PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
# Its time goes to MPI and to the main library's kernels.
target_compile_options(weft_dist PRIVATE $<$<CONFIG:Release>:-O1>)
if(WEFT_NCCL_INCLUDE_DIR)
  target_include_directories(weft_dist SYSTEM PRIVATE
    ${WEFT_NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  set_property(TARGET weft_dist APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()
if(NOT WEFT_SANITIZE)
  target_link_options(weft_dist PRIVATE LINKER:--no-undefined)
endif()
