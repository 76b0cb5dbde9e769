# What the plug-in tells cuBLASLt and cuDNN, checked against the real libraries. It needs no card.
set(plug_in ${PROJECT_SOURCE_DIR}/src/backends/cuda)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft-cuda-library-tests ${sources}
  ${plug_in}/conv/cudnn.cpp ${plug_in}/conv/cudnn_plan.cpp ${plug_in}/matmul/cublas_plan.cpp
  ${plug_in}/matmul/gemm_plan.cpp)
target_include_directories(weft-cuda-library-tests SYSTEM PRIVATE
  ${CUDAToolkit_INCLUDE_DIRS} ${WEFT_CUDNN_INCLUDE_DIR})
target_link_libraries(weft-cuda-library-tests PRIVATE weft_objects GTest::gtest_main)

add_test(NAME cuda.libraries COMMAND weft-cuda-library-tests --gtest_brief=1)
# NVIDIA's libraries keep memory until the process ends.
set_tests_properties(cuda.libraries PROPERTIES
  ENVIRONMENT ASAN_OPTIONS=detect_leaks=0
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_append:${CUDAToolkit_LIBRARY_DIR})

if(TARGET weft_cuda)
  # Otherwise `Device::best()` would load them, and fail where they are missing.
  add_test(NAME cuda.libraries_are_not_linked COMMAND ${CMAKE_READELF} -d $<TARGET_FILE:weft_cuda>)
  set_tests_properties(cuda.libraries_are_not_linked PROPERTIES
    FAIL_REGULAR_EXPRESSION "libcublas;libcudnn;libcuda\\\\.so;libcudart")
endif()
