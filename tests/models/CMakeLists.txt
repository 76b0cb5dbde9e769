# The examples' tests. They run once, and not once for each instruction set.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
if(NOT WEFT_BUILD_VISION)
  list(REMOVE_ITEM sources classify_test.cpp)
endif()
add_executable(weft-model-tests ${sources})
target_link_libraries(weft-model-tests PRIVATE weft_examples weft_test_loops GTest::gtest_main)
target_precompile_headers(weft-model-tests PRIVATE program.h)
add_dependencies(weft-model-tests
  weft_stand_in weft-dqn weft-fashion-resnet weft-fine-tune weft-force-field weft-gan
  weft-generate weft-pinn weft-train-gpt)
add_test(NAME examples COMMAND weft-model-tests --gtest_brief=1)

if(WEFT_BUILD_VISION)
  add_dependencies(weft-model-tests weft-classify)

  add_executable(weft-model-probe EXCLUDE_FROM_ALL probe.cpp)
  set_target_properties(weft-model-probe PROPERTIES LINK_LIBRARIES weft_classifier)
  add_dependencies(weft-model-probe weft-classify weft-generate)
endif()
