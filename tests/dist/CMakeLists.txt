# Real MPI, with every rank on this machine, over shared memory and the loopback interface alone.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_plm=isolated
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0
  # Containers often forbid one process to read another's memory.
  OMPI_MCA_btl_vader_single_copy_mechanism=none
  # Open MPI leaks, from plug-ins that it has closed by the time a suppression could name them.
  ASAN_OPTIONS=detect_leaks=0)

function(add_dist_test name)
  add_test(NAME dist.${name} COMMAND ${ARGN} --gtest_brief=1)
  set_tests_properties(dist.${name} PROPERTIES LABELS dist TIMEOUT 300 ENVIRONMENT "${environment}")
endfunction()

# CTest's summary shows only a skipped test's name, so the reason is in the name.
function(skip_dist_test name)
  add_dist_test(${name} sh -c "exit 77" sh)
  set_tests_properties(dist.${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

if(NOT TARGET weft_dist)
  skip_dist_test("all (needs MPI and WEFT_BUILD_DIST)")
  return()
endif()

# Every rank runs every test of this one.
add_executable(weft-dist-tests main.cpp collectives_test.cpp data_parallel_test.cpp)
target_link_libraries(weft-dist-tests PRIVATE weft_dist weft_test_loops MPI::MPI_CXX)
set(on_each_rank --bind-to none $<TARGET_FILE:weft-dist-tests>)
add_dist_test(2_ranks ${MPIEXEC_EXECUTABLE} -n 2 ${on_each_rank})
add_dist_test(3_ranks ${MPIEXEC_EXECUTABLE} -n 3 ${on_each_rank})

# This one starts whole jobs, and looks at how they end.
add_executable(weft-dist-job job.cpp)
set_target_properties(weft-dist-job PROPERTIES LINK_LIBRARIES "weft_dist;MPI::MPI_CXX")
add_executable(weft-dist-job-tests job_test.cpp)
target_link_libraries(weft-dist-job-tests PRIVATE weft weft_test_loops GTest::gtest_main)
target_compile_definitions(weft-dist-job-tests PRIVATE
  WEFT_MPIRUN="${MPIEXEC_EXECUTABLE}" WEFT_JOB="$<TARGET_FILE:weft-dist-job>")
add_dependencies(weft-dist-job-tests weft-dist-job)
add_dist_test(jobs weft-dist-job-tests)

if(NOT WEFT_NCCL_INCLUDE_DIR)
  skip_dist_test("nccl_stand_in (needs the CUDA toolkit and nccl.h)")
  return()
endif()

# It has a folder of its own, so that only this test finds it.
set(libraries ${CMAKE_CURRENT_BINARY_DIR}/stand_ins)
add_library(weft_nccl_stand_in MODULE nccl_stand_in.cpp)
set_target_properties(weft_nccl_stand_in PROPERTIES OUTPUT_NAME nccl SUFFIX .so.2
  LIBRARY_OUTPUT_DIRECTORY ${libraries} LINK_LIBRARIES "MPI::MPI_CXX;${CMAKE_DL_LIBS}")
target_include_directories(weft_nccl_stand_in SYSTEM PRIVATE
  ${WEFT_NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
add_custom_command(TARGET weft_nccl_stand_in POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
  $<TARGET_FILE:weft_cuda_emulated> ${libraries}/libcuda.so.1)
set(on_emulator ${MPIEXEC_EXECUTABLE} -n 2 -x LD_LIBRARY_PATH=${libraries}
  -x WEFT_PLUGIN_DIR=$<TARGET_FILE_DIR:weft_cuda_emulated>)
add_dist_test(nccl_stand_in.late ${on_emulator} ${on_each_rank} --cuda)
add_dist_test(nccl_stand_in.at_once ${on_emulator} -x WEFT_NCCL_AT_ONCE=1 ${on_each_rank} --cuda)
