find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

file(GLOB vision_sources CONFIGURE_DEPENDS *.cpp)
# The main library hides its error messages and file reading, so this one links them in too.
add_library(weft_vision SHARED ${vision_sources}
  "$<FILTER:$<TARGET_OBJECTS:weft_objects>,INCLUDE,/(core/fail|io/diagnose|io/file)[.]cpp[.]o$>")
add_library(weft::vision ALIAS weft_vision)
set_target_properties(weft_vision PROPERTIES EXPORT_NAME vision INSTALL_RPATH $ORIGIN
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(weft_vision PRIVATE ..)
target_include_directories(weft_vision SYSTEM PRIVATE
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(weft_vision PUBLIC weft PRIVATE JPEG::JPEG PNG::PNG)
if(NOT WEFT_SANITIZE)
  target_link_options(weft_vision PRIVATE LINKER:--no-undefined)
endif()
