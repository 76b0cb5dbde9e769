# Installs Weft into `scratch`, moves it, and builds the project in user/ against it.
function(run)
  execute_process(COMMAND ${ARGV} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${scratch})
run(${CMAKE_COMMAND} --install ${weft_build} --config ${config} --prefix ${scratch}/installed)
file(RENAME ${scratch}/installed "${scratch}/moved here")

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/user -B ${scratch}/build -G ${generator}
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER=${compiler} "-Dweft_ROOT=${scratch}/moved here")
run(${CMAKE_COMMAND} --build ${scratch}/build)
