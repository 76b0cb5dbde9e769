# Fetches `weft_commit` from `weft_url`, and fails if that changes this project.
cmake_minimum_required(VERSION 3.25)
project(parent VERSION 2.0 LANGUAGES CXX)
include(FetchContent)

# Sets `result` to a list with a line for each setting of this project, and each of the names given.
function(describe_settings result)
  foreach(name ${ARGN})
    list(APPEND lines "${name}=${${name}}")
  endforeach()
  foreach(name COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_OPTIONS TESTS)
    get_directory_property(value ${name})
    list(APPEND lines "${name}=${value}")
  endforeach()
  set(${result} "${lines}" PARENT_SCOPE)
endfunction()

get_cmake_property(watched VARIABLES)
list(FILTER watched INCLUDE REGEX ^CMAKE_)
list(APPEND watched BUILD_SHARED_LIBS BUILD_TESTING CMAKE_CXX_STANDARD CMAKE_CXX_VISIBILITY_PRESET
  CMAKE_COMPILE_WARNING_AS_ERROR CMAKE_LIBRARY_OUTPUT_DIRECTORY CMAKE_POSITION_INDEPENDENT_CODE
  CMAKE_RUNTIME_OUTPUT_DIRECTORY CPACK_PACKAGE_CONTACT)
# CMake itself counts the directories in this one.
list(REMOVE_ITEM watched CMAKE_NUMBER_OF_MAKEFILES)

describe_settings(before ${watched})
FetchContent_Declare(weft GIT_REPOSITORY ${weft_url} GIT_TAG ${weft_commit})
FetchContent_MakeAvailable(weft)
describe_settings(changed ${watched})
list(REMOVE_ITEM changed ${before})
if(changed)
  message(FATAL_ERROR "Weft changed its parent's settings: ${changed}")
endif()

function(expect_only_libraries folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets weft weft_cuda weft_objects)
  if(targets)
    message(FATAL_ERROR "Weft added targets that its parent did not ask for: ${targets}")
  endif()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child ${children})
    expect_only_libraries(${child})
  endforeach()
endfunction()
expect_only_libraries(${weft_SOURCE_DIR})

add_executable(lenet5 ../../../examples/lenet5.cpp)
target_link_libraries(lenet5 PRIVATE weft::weft)
