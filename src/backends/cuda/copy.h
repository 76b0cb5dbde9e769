#pragma once

#include "backends/cuda/gpu.h"
#include "weft/core/scalar.h"

namespace weft::cuda {

/// Broadcasts and converts. The strides of `from` may be negative.
void copy(Gpu& gpu, const View& from, const View& to);

void fill(Gpu& gpu, const View& view, Scalar value);

/// The same elements as integers, which keep every bit of a NaN on their way through a kernel.
[[nodiscard]] View as_bits(View view);

/// A view in the dense layout that a kernel wants: the view's own memory if that already is so,
/// or else scratch.
class Staged {
 public:
  Staged(Gpu& gpu, const View& view, const Layout& wanted)
      : gpu_(gpu),
        original_(view),
        scratch_(gpu, view.dtype == wanted.dtype && same_order(view, wanted)
                          ? 0
                          : wanted.numel() * element_size(wanted.dtype)),
        staged_{wanted, is_copy() ? scratch_.data() : view.data, view.device} {}

  [[nodiscard]] const View& view() const { return staged_; }

 protected:
  void copy_in() const {
    if (is_copy()) copy(gpu_, original_, staged_);
  }
  void copy_out() const {
    if (is_copy()) copy(gpu_, staged_, original_);
  }

 private:
  [[nodiscard]] bool is_copy() const { return scratch_.data() != nullptr; }

  Gpu& gpu_;
  View original_;
  Scratch<std::byte> scratch_;
  View staged_;
};

class StagedInput : public Staged {
 public:
  StagedInput(Gpu& gpu, const View& input, const Layout& wanted) : Staged(gpu, input, wanted) {
    copy_in();
  }

  template <class T>
  [[nodiscard]] const T* data() const {
    return view().as<T>();
  }
};

class StagedOutput : public Staged {
 public:
  using Staged::Staged;

  template <class T>
  [[nodiscard]] T* data() const {
    return view().as<T>();
  }

  /// For a kernel that reads its output too.
  void read_first() const { copy_in(); }
  /// Call it when the kernel has been launched.
  void write_back() const { copy_out(); }
};

}  // namespace weft::cuda
