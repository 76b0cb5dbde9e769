#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "core/function_ref.h"
#include "weft/weft.h"

/// `statement` throws exactly `ErrorType`, with a message that holds each of the strings.
#define EXPECT_FAILS(statement, ErrorType, ...) \
  EXPECT_TRUE(::weft::test::fails([&] { statement; }, typeid(ErrorType), {__VA_ARGS__}))

/// `EXPECT_CLOSE(actual, expected)`: one shape and dtype, and values within the dtype's tolerance,
/// or within a `Tolerance` given third. NaN matches only NaN. The devices may differ.
#define EXPECT_CLOSE(...) EXPECT_TRUE(::weft::test::close(__VA_ARGS__))

/// `EXPECT_IDENTICAL(actual, expected)`: the same with no tolerance, and -0 is not 0.
#define EXPECT_IDENTICAL(...) EXPECT_TRUE(::weft::test::identical(__VA_ARGS__))

namespace weft::test {

/// Allows `absolute + relative * |expected|`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;

  [[nodiscard]] bool allows(double actual, double expected) const;
};

/// A few roundings for a floating-point dtype, and nothing for the others.
[[nodiscard]] Tolerance tolerance_of(DType dtype);

[[nodiscard]] testing::AssertionResult close(const Tensor& actual, const Tensor& expected,
                                             std::optional<Tolerance> tolerance = {});

[[nodiscard]] testing::AssertionResult identical(const Tensor& actual, const Tensor& expected);

[[nodiscard]] testing::AssertionResult fails(FunctionRef<void()> statement,
                                             const std::type_info& error,
                                             std::initializer_list<std::string_view> phrases);

}  // namespace weft::test
