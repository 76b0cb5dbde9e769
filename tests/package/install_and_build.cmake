# Installs Weft into `scratch`, moves it, and builds the project in user/ against it.
function(run)
  execute_process(COMMAND ${ARGV} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${scratch})
run(${CMAKE_COMMAND} --install ${weft_build} --config ${config} --prefix ${scratch}/installed)
file(RENAME ${scratch}/installed "${scratch}/moved here")

file(GLOB_RECURSE library ${scratch}/libweft.so)
string(REPLACE libweft.so libweft_cuda.so plug_in "${library}")
if(has_plug_in AND NOT EXISTS "${plug_in}")
  message(FATAL_ERROR "The CUDA plug-in was not installed beside ${library}")
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/user -B ${scratch}/build -G ${generator}
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER=${compiler} "-Dweft_ROOT=${scratch}/moved here")
run(${CMAKE_COMMAND} --build ${scratch}/build)
