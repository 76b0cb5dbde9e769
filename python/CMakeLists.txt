find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED PATHS ${nanobind_dir} NO_DEFAULT_PATH)

# The package is put together here, so that it can be imported without being installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/weft)
file(GLOB scripts CONFIGURE_DEPENDS weft/*.py)
file(COPY ${scripts} DESTINATION ${package})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(weft_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(weft_python PRIVATE weft)
# The bindings only pass arguments along, so they and nanobind are built for compile time.
target_compile_options(weft_python PRIVATE -O1)
target_compile_options(nanobind-static PRIVATE -O1)
target_precompile_headers(weft_python PRIVATE src/bindings.h)
set_target_properties(weft_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
# A RUNPATH would hide a conda Python's own libstdc++, which its other packages go on to need.
target_link_options(weft_python PRIVATE LINKER:--disable-new-dtags)

nanobind_add_stub(weft_python_stubs
  MODULE weft._core
  INCLUDE_PRIVATE
  OUTPUT ${package}/_core.pyi
  MARKER_FILE ${package}/py.typed
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS weft_python)

if(SKBUILD)
  # A wheel cannot hold links, so its copy of the library has one name.
  set_property(TARGET weft PROPERTY VERSION)
  set_property(TARGET weft PROPERTY SOVERSION)
  install(TARGETS weft weft_python LIBRARY DESTINATION weft COMPONENT python)
  if(TARGET weft_cuda)
    install(TARGETS weft_cuda LIBRARY DESTINATION weft COMPONENT python)
  endif()
  install(FILES ${scripts} ${package}/_core.pyi ${package}/py.typed
    DESTINATION weft COMPONENT python)
endif()
