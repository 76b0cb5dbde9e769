find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/libzip.cmake)
set(dependencies hwy::hwy TBB::tbb ZLIB::ZLIB weft::libzip ${CMAKE_DL_LIBS})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/src/vision/[^/]+$")
list(FILTER sources EXCLUDE REGEX "/src/dist/[^/]+$")
list(FILTER sources EXCLUDE REGEX /src/backends/cuda/)

# The objects are a target of their own so that tests can reach what the library hides.
add_library(weft_objects OBJECT ${sources})
set_target_properties(weft_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(weft_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
# Only fmt's headers: core/fail.cpp compiles the formatter, once.
target_include_directories(weft_objects SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(weft_objects PUBLIC ${dependencies} nlohmann_json::nlohmann_json)
target_compile_options(weft_objects PRIVATE
  -fno-math-errno -fno-trapping-math -fno-semantic-interposition -ftls-model=initial-exec)
# Kernels move elements as integers of the same size, whatever their dtype.
target_compile_options(weft_objects PRIVATE -fno-strict-aliasing)
# -O3 pays in the kernels alone. Elsewhere it only slows the build and swells the library.
set(outside_kernels ${sources})
list(FILTER outside_kernels EXCLUDE REGEX /backends/)
set_source_files_properties(${outside_kernels} PROPERTIES
  COMPILE_OPTIONS $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2>)
if(NOT BUILD_SHARED_LIBS)
  set_source_files_properties(dispatch/backend.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_STATIC)
endif()

# On x86, GCC interleaves independent chains of arithmetic only when asked.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT WEFT_SANITIZE)
  set_source_files_properties(
    backends/cpu/elementwise.cpp backends/cpu/softmax_rows.cpp
    backends/cpu/softmax_column_loops.cpp backends/cpu/attention/score_rows.cpp
    PROPERTIES COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
  # On Arm it does so unasked, and the loads that it moves up push a tile's sums out of registers.
  set_source_files_properties(backends/cpu/gemm/microkernel.cpp
    PROPERTIES COMPILE_OPTIONS -fno-schedule-insns)
endif()

# Leaf loops inline thousands of temporaries. To track the scope of each takes four times as long.
if(WEFT_SANITIZE MATCHES address)
  foreach(source ${sources})
    file(STRINGS ${source} has_leaf_loops REGEX "^#define HWY_TARGET_INCLUDE")
    if(has_leaf_loops)
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS
        -fno-sanitize-address-use-after-scope)
    endif()
  endforeach()
endif()

# ThreadSanitizer cannot follow oneTBB, so the one file that uses it reports its forks and joins.
if(WEFT_SANITIZE MATCHES thread)
  set_property(SOURCE core/workers.cpp APPEND PROPERTY COMPILE_OPTIONS
    -fno-sanitize=thread -DWEFT_THREAD_SANITIZER)
endif()

weft_add_library(weft weft $<TARGET_OBJECTS:weft_objects>)
target_compile_features(weft PUBLIC cxx_std_20)
target_include_directories(weft PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(weft PRIVATE ${dependencies})
# Calls inside the library bind directly, instead of through the PLT.
target_link_options(weft PRIVATE LINKER:-Bsymbolic-functions)

if(WEFT_BUILD_VISION)
  add_subdirectory(vision)
endif()

if(WEFT_BUILD_DIST)
  add_subdirectory(dist)
endif()

if(WEFT_BUILD_CUDA AND weft_has_cuda_toolkit AND NOT WEFT_SANITIZE)
  add_subdirectory(backends/cuda)
endif()
