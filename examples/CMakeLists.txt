find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)

file(GLOB demo_sources CONFIGURE_DEPENDS demo/*.cpp)
add_executable(weft-demo ${demo_sources})
target_link_libraries(weft-demo PRIVATE weft::weft CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(demo/flags.cpp common/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(weft-lenet5 lenet5.cpp)
target_link_libraries(weft-lenet5 PRIVATE weft::weft)

# What follows spends its time in the library, so a higher level would only slow the build.
add_compile_options($<$<CONFIG:Release>:-O1>)

# weft-bench times these too.
file(GLOB network_sources CONFIGURE_DEPENDS networks/*.cpp)
add_library(weft_networks STATIC ${network_sources})
target_include_directories(weft_networks PUBLIC .)
target_link_libraries(weft_networks PUBLIC weft::weft)

file(GLOB shared_sources CONFIGURE_DEPENDS common/*.cpp text/*.cpp)
add_library(weft_examples STATIC ${shared_sources} pretrained/language_models.cpp)
target_link_libraries(weft_examples
  PUBLIC weft_networks nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11 ${PCRE2_LIBRARY})

foreach(program dqn fashion_resnet fine_tune force_field gan generate pinn train_gpt)
  string(REPLACE _ - name weft_${program})
  add_executable(${name} ${program}.cpp)
  target_link_libraries(${name} PRIVATE weft_examples)
endforeach()

if(WEFT_BUILD_VISION)
  add_library(weft_classifier STATIC pretrained/classifier.cpp)
  target_link_libraries(weft_classifier PUBLIC weft_examples weft::vision)
  add_executable(weft-classify classify.cpp)
  target_link_libraries(weft-classify PRIVATE weft_classifier)
endif()

if(TARGET weft_dist)
  add_executable(weft-train-dist train_dist.cpp)
  target_link_libraries(weft-train-dist PRIVATE weft::dist CLI11::CLI11)
  target_compile_options(weft-train-dist PRIVATE -O0)
endif()
