// Each piece of a row of the result first blends the rows of the input that it needs into one,
// which stays in the cache, and then blends that one's pixels.

#include <algorithm>
#include <span>

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"
#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/blend.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Blends `count` entries from `first`. An entry is `length` elements; they are `x_step` apart in
/// `x`, and end to end in `y`.
template <class T>
HWY_FLATTEN void blend_entries(kernel::BlendTables<T> side, int64_t first, int64_t count,
                               int64_t length, const T* x, int64_t x_step, T* y) {
  using V = Lanes<T>;
  if (length == 1) {
    for (int64_t i = first; i < first + count; ++i) {
      const auto at = [=](int64_t term) {
        return side.weights[term] * x[side.sources[term] * x_step];
      };
      const int64_t end = side.starts[i + 1];
      int64_t term = side.starts[i];
      T sum = 0;
      // Four terms meet first, so that each addition need not wait for the last.
      for (; term + 4 <= end; term += 4)
        sum += (at(term) + at(term + 1)) + (at(term + 2) + at(term + 3));
      for (; term < end; ++term) sum += at(term);
      *y++ = sum;
    }
    return;
  }
  for (int64_t i = first; i < first + count; ++i, y += length) {
    const int64_t begin = side.starts[i];
    const int64_t end = side.starts[i + 1];
    for_each_four_vectors<T>(length, [=]<int Vectors>(int64_t at, int64_t n) {
      V sums[Vectors];
      for (V& sum : sums) sum = 0;
      for (int64_t term = begin; term < end; ++term) {
        const T* const from = x + side.sources[term] * x_step + at;
        for (int j = 0; j < Vectors; ++j)
          sums[j] = sums[j] + V::load(from + j * n, n) * side.weights[term];
      }
      for (int j = 0; j < Vectors; ++j) sums[j].store(y + at + j * n, n);
    });
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

/// Elements of the result in a piece.
constexpr int64_t piece_elements = 8192;

template <class T>
void blend(Views in, const View& x, const View& y, int64_t pixel) {
  const auto leaf = WEFT_FOR_ACTIVE_ISA(blend_entries<T>);
  const auto down = kernel::BlendTables<T>::of(in, 1);
  const auto across = kernel::BlendTables<T>::of(in, 4);
  const int64_t height = y.shape[2];
  const int64_t width = y.shape[3];
  const int64_t x_row = x.shape[3] * pixel;
  const int64_t piece = even_part(width, ceil_div(piece_elements, pixel));
  const int64_t pieces = ceil_div(width, piece);
  const int64_t tasks = y.numel() / (width * pixel) * pieces;
  const int64_t cycles = (x.numel() + y.numel()) / tasks * (pixel < 8 ? 4 : 1) / 2;
  parallel_for(tasks, grain_for(cycles), [&](int64_t begin, int64_t end) {
    const Scratch<T> one_row(x_row);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = task / pieces;
      const int64_t first = task % pieces * piece;
      const int64_t count = std::min(piece, width - first);
      const T* const image = x.as<T>() + row / height * x.shape[2] * x_row;
      const T* source = one_row.data();
      const int64_t term = down.starts[row % height];
      const std::span sources(across.sources + across.starts[first],
                              across.sources + across.starts[first + count]);
      if (down.starts[row % height + 1] == term + 1 && down.weights[term] == 1) {
        source = image + down.sources[term] * x_row;
      } else if (!sources.empty()) {
        const int64_t left = sources.front() * pixel;
        leaf(down, row % height, 1, (sources.back() + 1) * pixel - left, image + left, x_row,
             &one_row[left]);
      }
      leaf(across, first, count, pixel, source, pixel, y.as<T>() + (row * width + first) * pixel);
    }
  });
}

}  // namespace

void run(const kernel::Blend& /*op*/, Views in, Views out) {
  // Unless the channels are last, each is an image of its own.
  const bool is_planar = out[0].is_contiguous();
  const auto layout_for = is_planar ? working_layout : image_layout;
  const StagedInput x(in[0], layout_for(in[0]));
  const StagedOutput y(out[0], layout_for(out[0]));
  visit_float_dtype(out[0].dtype, [&]<class T>() {
    blend<T>(in, x.view(), y.view(), is_planar ? 1 : out[0].shape[1]);
  });
  y.write_back();
}

}  // namespace weft::cpu
#endif
