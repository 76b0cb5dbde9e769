# What the libraries that users link have in common.

# Adds `target`, which users know as weft::`name`, from the sources that follow.
function(weft_add_library target name)
  add_library(${target} ${ARGN})
  add_library(weft::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  if(NOT BUILD_SHARED_LIBS)
    return()
  endif()

  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LINK_DEPENDS ${exports} INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  if(NOT WEFT_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# Lets `target` use what the main library hides: the headers in src/, and the sources that follow,
# named as in core/fail. It gets its own copy of those, unless the main library is static.
function(weft_use_internals target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE
    $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
  if(BUILD_SHARED_LIBS)
    list(JOIN ARGN | names)
    target_sources(${target} PRIVATE
      "$<FILTER:$<TARGET_OBJECTS:weft_objects>,INCLUDE,/(${names})[.]cpp[.]o$>")
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  endif()
endfunction()
