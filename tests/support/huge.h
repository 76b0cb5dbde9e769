#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

#include "weft/core/memory.h"

namespace weft::test {

/// The base of the suites named `Huge*`, which run only when asked for.
class HugeTest : public testing::Test {
 protected:
  void SetUp() override {
    const char* const wanted = std::getenv("WEFT_HUGE_TESTS");  // NOLINT(concurrency-mt-unsafe)
    if (wanted == nullptr || std::string_view(wanted) != "1") {
      GTEST_SKIP() << "it needs gigabytes; use ./run huge, or set WEFT_HUGE_TESTS=1";
    }
  }

  void TearDown() override { empty_cache(); }
};

}  // namespace weft::test
