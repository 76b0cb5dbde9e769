cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(weft 0.1 REQUIRED)
add_executable(lenet5 ../../../examples/lenet5.cpp)
target_link_libraries(lenet5 PRIVATE weft::weft)

foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS LINK_LIBRARIES LINK_OPTIONS)
  get_target_property(value weft::weft INTERFACE_${property})
  if(value)
    message(FATAL_ERROR "weft::weft forces ${property} on its users: ${value}")
  endif()
endforeach()

if(TARGET weft::vision)
  add_executable(vision vision.cpp)
  target_link_libraries(vision PRIVATE weft::vision)
  add_custom_command(TARGET vision POST_BUILD COMMAND vision)
endif()

if(TARGET weft::dist)
  add_executable(dist dist.cpp)
  target_link_libraries(dist PRIVATE weft::dist)
  add_custom_command(TARGET dist POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E env OMPI_MCA_pml=ob1 OMPI_MCA_btl=self $<TARGET_FILE:dist> VERBATIM)
endif()
