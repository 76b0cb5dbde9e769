# The docs' links and code. They are the same in every build, so special builds leave them out.
if(WEFT_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

foreach(check text fragments programs)
  add_test(NAME docs.${check}
    COMMAND python3 tests/docs/check_docs.py ${check}
      --compiler ${CMAKE_CXX_COMPILER} --libraries $<TARGET_FILE:weft>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
add_test(NAME docs.checker COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_check_docs.py)
