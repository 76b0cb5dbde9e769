# What users get: the library's exported symbols, `cmake --install` and `find_package(weft)`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set(libraries weft)
if(WEFT_BUILD_VISION)
  list(APPEND libraries weft_vision)
endif()
if(TARGET weft_dist)
  list(APPEND libraries weft_dist)
endif()
foreach(library ${libraries})
  target_link_options(${library} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${library} PROPERTIES LINK_DEPENDS ${exports} INSTALL_RPATH_USE_LINK_PATH ON)
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(TARGETS ${libraries} EXPORT weft INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET weft_cuda)
  install(TARGETS weft_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT weft NAMESPACE weft:: FILE weftTargets.cmake DESTINATION ${package_dir})

# Before 1.0, a new minor version may break the ABI, as the library's SOVERSION says.
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weftConfig.cmake ${PROJECT_BINARY_DIR}/weftConfigVersion.cmake
  DESTINATION ${package_dir})
