#pragma once

#include "core/blocks.h"
#include "core/layout.h"

namespace weft::cpu {

/// A bfloat16 factor as float32 [..., rows, depth / 2], each of whose elements is a pair.
class Pairs {
 public:
  /// `factor` is [..., rows, depth], or else [..., depth, rows]. Its depth is even.
  Pairs(const View& factor, bool depth_first);

  [[nodiscard]] const View& view() const { return pairs_; }

 private:
  View source_;
  Scratch<float> copy_;
  View pairs_;
};

}  // namespace weft::cpu
