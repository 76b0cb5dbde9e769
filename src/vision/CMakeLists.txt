find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

file(GLOB vision_sources CONFIGURE_DEPENDS *.cpp)
weft_add_library(weft_vision vision ${vision_sources})
weft_use_internals(weft_vision core/fail io/diagnose io/file)
target_link_libraries(weft_vision PUBLIC weft PRIVATE JPEG::JPEG PNG::PNG)
