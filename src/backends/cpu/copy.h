#pragma once

#include "core/blocks.h"
#include "core/dtype.h"
#include "core/layout.h"
#include "weft/core/scalar.h"

namespace weft::cpu {

/// Broadcasts and converts.
void copy(const View& from, const View& to);

void fill(const View& view, Scalar value);

/// `layout` at `data`.
[[nodiscard]] inline View view_of(void* data, const Layout& layout) {
  return {layout, static_cast<std::byte*>(data), Device::cpu()};
}

/// A view in the dense layout that a kernel wants: the view's own memory if that already is so,
/// or else scratch.
class Staged {
 public:
  Staged(const View& view, const Layout& wanted)
      : original_(view),
        scratch_(view.dtype == wanted.dtype && same_order(view, wanted)
                     ? 0
                     : wanted.numel() * element_size(wanted.dtype)),
        staged_(view_of(is_copy() ? scratch_.data() : view.data, wanted)) {}

  [[nodiscard]] const View& view() const { return staged_; }

 protected:
  [[nodiscard]] bool is_copy() const { return scratch_.data() != nullptr; }
  [[nodiscard]] const View& original() const { return original_; }

 private:
  const View& original_;
  Scratch<std::byte> scratch_;
  View staged_;
};

/// The contiguous layout that a kernel computes on, for a view of any strides and dtype.
[[nodiscard]] inline Layout working_layout(const Layout& view) {
  return contiguous_layout(view.shape, compute_dtype(view.dtype));
}

/// The first element of a view that may be absent.
template <class T>
[[nodiscard]] T* data_or_null(const View* view) {
  return view != nullptr ? view->as<T>() : nullptr;
}

/// `total` = the sum of `parts` over its first dimension, in an order that follows the shapes.
void sum_parts(const View& parts, const View& total);

class StagedInput : public Staged {
 public:
  StagedInput(const View& input, const Layout& wanted) : Staged(input, wanted) {
    if (is_copy()) copy(original(), view());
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

  /// Call it when the kernel has finished.
  void write_back() const {
    if (is_copy()) copy(view(), original());
  }
};

}  // namespace weft::cpu
