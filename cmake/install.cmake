# What `cmake --install` gives users. The installed folder can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(weft_find_dependencies "")

# weft_install_library(TARGET DESCRIPTION [options]) installs a library and its pkg-config file.
# The options say what the user of a static one must link as well:
#   PACKAGES  for find_package, each with its arguments
#   MODULES   the same, for pkg-config
#   LIBS      what pkg-config has no module for
function(weft_install_library target description)
  install(TARGETS ${target} EXPORT weft INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  if(NOT BUILD_SHARED_LIBS)
    cmake_parse_arguments(static "" "" "PACKAGES;MODULES;LIBS" ${ARGN})
    list(TRANSFORM static_PACKAGES REPLACE ".+" "find_dependency(\\0)")
    set(weft_find_dependencies ${weft_find_dependencies} ${static_PACKAGES} PARENT_SCOPE)
  endif()
  set(requires ${static_MODULES})
  if(NOT target STREQUAL "weft")
    list(PREPEND requires "weft = ${PROJECT_VERSION}")
  endif()
  list(JOIN requires ", " requires)
  list(JOIN static_LIBS " " libs)

  foreach(folder libdir includedir)
    string(TOUPPER CMAKE_INSTALL_FULL_${folder} full)
    cmake_path(RELATIVE_PATH ${full} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE ${folder})
  endforeach()
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
    BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE up_to_prefix)
  string(REPLACE _ - name ${target})
  configure_file(cmake/weft.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

weft_install_library(weft ${PROJECT_DESCRIPTION}
  PACKAGES hwy TBB ZLIB MODULES libhwy libzip tbb zlib LIBS -l${CMAKE_DL_LIBS})
if(TARGET weft_vision)
  weft_install_library(weft_vision "Image files and transforms for Weft"
    PACKAGES JPEG PNG MODULES libjpeg libpng)
endif()
if(TARGET weft_dist)
  get_target_property(mpi_libraries MPI::MPI_CXX INTERFACE_LINK_LIBRARIES)
  weft_install_library(weft_dist "Distributed training for Weft"
    PACKAGES "MPI COMPONENTS CXX" LIBS ${mpi_libraries})
endif()
if(TARGET weft_cuda)
  install(TARGETS weft_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/weft RENAME copyright)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(EXPORT weft NAMESPACE weft:: FILE weftTargets.cmake DESTINATION ${package_dir})
if(BUILD_SHARED_LIBS)
  set(weft_is_static OFF)
else()
  set(weft_is_static ON)
  install(FILES cmake/libzip.cmake DESTINATION ${package_dir})
endif()
list(JOIN weft_find_dependencies "\n  " weft_find_dependencies)
configure_file(cmake/weftConfig.cmake.in weftConfig.cmake @ONLY)
# Before 1.0, a new minor version may break the ABI, as the library's SOVERSION says.
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weftConfig.cmake ${PROJECT_BINARY_DIR}/weftConfigVersion.cmake
  DESTINATION ${package_dir})
