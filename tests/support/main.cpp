#include <gtest/gtest.h>

#include <iostream>

#include "weft/weft.h"

namespace {

/// What tells CTest that the suite was skipped.
constexpr int skipped = 77;

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  try {
    static_cast<void>(weft::cpu_instruction_set());
  } catch (const weft::DeviceError& error) {
    std::cout << error.what() << '\n';
    return skipped;
  }
  return RUN_ALL_TESTS();
}
