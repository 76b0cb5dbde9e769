#include "core/shared_library.h"

#include <gtest/gtest.h>

#include <string>

#include "weft/core/error.h"

namespace weft::test {
namespace {

std::string complaint_about(const char* file, const char* symbol) try {
  static_cast<void>(SharedLibrary("conv2d", file)[symbol]);
  return "nothing";
} catch (const DeviceError& error) {
  return error.what();
}

TEST(SharedLibrary, AMissingOneIsNamedWithTheRemedy) {
  const std::string complaint = complaint_about("libcudnn.so.999", "cudnnCreate");
  for (const char* const phrase : {"conv2d: ", "needs libcudnn.so.999", "LD_LIBRARY_PATH"}) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, phrase, complaint);
  }
}

TEST(SharedLibrary, AMissingFunctionIsNamed) {
  EXPECT_EQ(complaint_about("libm.so.6", "cos"), "nothing");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "has no cudnnCreate",
                      complaint_about("libm.so.6", "cudnnCreate"));
}

}  // namespace
}  // namespace weft::test
