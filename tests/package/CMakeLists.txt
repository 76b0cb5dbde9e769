# Uses Weft as a user does: installed, and found by another CMake project.
set(scratch ${CMAKE_CURRENT_BINARY_DIR}/scratch)

# CTest's summary shows only a skipped test's name, so the reasons are in the names.
if(WEFT_SANITIZE)
  set(name "package (a sanitized library needs flags that the package must not export)")
  add_test(NAME ${name} COMMAND sh -c "exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

add_test(NAME package.exports
  COMMAND ${CMAKE_COMMAND} -Dnm=${CMAKE_NM} -Dlibrary=$<TARGET_FILE:weft>
    -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)

add_test(NAME package.install
  COMMAND ${CMAKE_COMMAND} -Dweft_build=${PROJECT_BINARY_DIR} -Dconfig=$<CONFIG>
    -Dscratch=${scratch} -Dgenerator=${CMAKE_GENERATOR} -Dcompiler=${CMAKE_CXX_COMPILER}
    -Dhas_plug_in=$<TARGET_EXISTS:weft_cuda>
    -P ${CMAKE_CURRENT_SOURCE_DIR}/install_and_build.cmake)
set_tests_properties(package.install PROPERTIES FIXTURES_SETUP installed)

set(name "package.lenet5 (needs Fashion-MNIST)")
add_test(NAME ${name}
  COMMAND sh -c [[test -d "$1" || exit 77; exec "$0" "$1"]]
    ${scratch}/build/lenet5 /usr/share/datasets/fashion-mnist)
set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED installed SKIP_RETURN_CODE 77)
