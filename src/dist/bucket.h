#pragma once

#include <cstdint>
#include <vector>

#include "weft/core/tensor.h"

namespace weft::dist {

/// Room for the values of several tensors of one dtype and device, so that they travel together.
/// Each starts on 16 bytes, since a gradient stays where it is, and a GPU reads it fastest from
/// there.
class Bucket {
 public:
  /// Where a tensor's values go.
  struct Place {
    size_t bucket;
    int64_t offset;
  };

  explicit Bucket(const Tensor& first) : dtype_(first.dtype()), device_(first.device()) {}

  [[nodiscard]] Device device() const { return device_; }

  /// Takes its memory at the first call.
  [[nodiscard]] const Tensor& values();
  /// The part at `offset`, with the shape and the memory order of `tensor`.
  [[nodiscard]] Tensor view_like(const Tensor& tensor, int64_t offset);

  /// Makes room for `tensor` in the last bucket of its kind, or in a new one if that would pass
  /// `cap_bytes`. A tensor is never split.
  static Place add(std::vector<Bucket>& buckets, const Tensor& tensor, double cap_bytes);

 private:
  /// The first place for a tensor from `offset` on.
  [[nodiscard]] int64_t aligned(int64_t offset) const;

  DType dtype_;
  Device device_;
  int64_t numel_ = 0;
  /// Where each run of padding starts.
  std::vector<int64_t> gaps_;
  Tensor values_;
};

}  // namespace weft::dist
