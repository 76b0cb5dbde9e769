#pragma once

#include <cstdint>

#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/microkernel.h"

namespace weft::cpu {

/// One factor, in its compute dtype, as a batch of matrices.
template <class T>
class Factor {
 public:
  Factor(const View& view, bool transposed, const Shape& result)
      : staged_(view, view.dtype == dtype_of<T> ? Layout(view) : dense_like(view, dtype_of<T>)),
        transposed_(transposed) {
    const int batch_rank = view.rank() - 2;
    const Layout& layout = staged_.view();
    batch_ = sublist(result, 0, result.size() - 2);
    batch_strides_ = broadcast_strides(
        {sublist(layout.shape, 0, batch_rank), sublist(layout.strides, 0, batch_rank)}, batch_);
  }

  [[nodiscard]] Matrix<T> operator[](int64_t index) const {
    const Strides& strides = staged_.view().strides;
    Matrix<T> matrix{staged_.data<T>(), strides[strides.size() - 2], strides.back()};
    for (int d = batch_.size() - 1; index > 0; index /= batch_[d--]) {
      matrix.data += index % batch_[d] * batch_strides_[d];
    }
    return transposed_ ? matrix.transposed() : matrix;
  }

  /// Whether each matrix starts `step` elements after the one before.
  [[nodiscard]] bool advances_by(int64_t step) const {
    for (int d = batch_.size() - 1; d >= 0; step *= batch_[d--]) {
      if (batch_[d] > 1 && batch_strides_[d] != step) return false;
    }
    return true;
  }

 private:
  StagedInput staged_;
  bool transposed_;
  Shape batch_;
  Strides batch_strides_;
};

}  // namespace weft::cpu
