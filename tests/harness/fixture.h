#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "harness/row.h"

namespace weft::test {

inline constexpr std::string_view how_to_remake =
    "remake the fixtures with a Python that has PyTorch: "
    "python tests/fixtures/remake.py build/release/bin/weft-tests";

/// What PyTorch gave for one tensor. fixtures/remake.py describes the format.
class Record {
 public:
  explicit Record(std::string_view text) : words_(split(text, ' ')) {}

  /// The size of a typical element, below which errors are judged as absolute.
  [[nodiscard]] double scale() const;

  /// `tolerance` is relative. Zeros of different signs match unless `signed_zeros`.
  [[nodiscard]] testing::AssertionResult matches(const Tensor& actual, double tolerance,
                                                 bool signed_zeros) const;

 private:
  std::vector<std::string> words_;
};

/// A sample's outputs and then its inputs' gradients; none if PyTorch refuses its dtypes.
using Records = std::vector<Record>;

/// A digest of all that PyTorch's answer depends on, so a changed sample cannot find an old one.
[[nodiscard]] std::string key_of(const Row& row, const Sample& sample);

[[nodiscard]] const std::map<std::string, Records>& fixture_of(const Family& family);

}  // namespace weft::test
