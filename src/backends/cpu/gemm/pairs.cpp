#include "backends/cpu/gemm/pairs.h"

#include <bit>
#include <utility>

#include "backends/cpu/copy.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

View transposed(View view) {
  std::swap(view.shape[-1], view.shape[-2]);
  std::swap(view.strides[-1], view.strides[-2]);
  return view;
}

bool lies_in_pairs(const View& view) {
  return view.is_contiguous() && reinterpret_cast<uintptr_t>(view.data) % sizeof(float) == 0;
}

/// Merges each two rows of contiguous matrices, which is much quicker than to transpose them.
View interleave_rows(const View& matrices, float* space) {
  const int64_t length = matrices.shape[-1];
  const int64_t row_pairs = matrices.numel() / length / 2;
  parallel_for(row_pairs, grain_for(length / 2), [&, length](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const uint16_t* const from = matrices.as<uint16_t>() + 2 * row * length;
      float* const to = space + row * length;
      for (int64_t i = 0; i < length; ++i) {
        to[i] = std::bit_cast<float>(uint32_t{from[length + i]} << 16 | from[i]);
      }
    }
  });
  const Shape shape = replaced(matrices.shape, matrices.rank() - 2, matrices.shape[-2] / 2);
  return view_of(space, contiguous_layout(shape, float32));
}

}  // namespace

Pairs::Pairs(const View& factor, bool depth_first)
    : source_(depth_first ? transposed(factor) : factor),
      copy_(lies_in_pairs(source_) ? 0 : source_.numel() / 2),
      pairs_(view_of(copy_.data(), contiguous_layout(replaced(source_.shape, source_.rank() - 1,
                                                              source_.shape[-1] / 2),
                                                     float32))) {
  if (lies_in_pairs(source_)) {
    pairs_.data = source_.data;
    pairs_.packings = factor.packings;
  } else if (const View by_depth = transposed(source_); by_depth.is_contiguous()) {
    pairs_ = transposed(interleave_rows(by_depth, copy_.data()));
  } else {
    copy(source_, view_of(copy_.data(), contiguous_layout(source_.shape, bfloat16)));
  }
}

}  // namespace weft::cpu
