// Transposes a matrix through registers.
#if defined(WEFT_SIMD_TRANSPOSE_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_TRANSPOSE_H
#undef WEFT_SIMD_TRANSPOSE_H
#else
#define WEFT_SIMD_TRANSPOSE_H
#endif

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR
/// A vector whose 16-byte blocks come from `step` elements apart. Loads do the moves between
/// blocks, which as shuffles would be the slow ones.
template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_blocks(const T* from, int64_t step, const auto& load) {
  constexpr auto blocks = static_cast<int64_t>(hn::MaxLanes(Tag()) * sizeof(T) / 16);
  if constexpr (blocks == 1) {
    return load(Tag(), from);
  } else {
    return hn::Combine(Tag(), load_blocks<hn::Half<Tag>>(from + blocks / 2 * step, step, load),
                       load_blocks<hn::Half<Tag>>(from, step, load));
  }
}

/// Transposes `Strips` times 16 bytes from each of a vector's worth of rows. A row is read all at
/// once, since rows that share a set of L1 would push it out before a second visit.
/// With a `Width`, a strip has only that many of its columns.
template <class Tag, int64_t Strips, int64_t Width = 0, class T>
HWY_INLINE void transpose_strips(const T* from, int64_t from_step, T* to, int64_t to_step) {
  constexpr int64_t side = 16 / sizeof(T);
  const auto load = [=](auto block, const T* at) {
    if constexpr (Width > 0) return load_ends<decltype(block)>(at, Width);
    return hn::LoadU(block, at);
  };
  hn::Vec<Tag> strips[Strips][side];
#pragma GCC unroll 16
  for (int64_t i = 0; i < side; ++i) {
#pragma GCC unroll 4
    for (int64_t s = 0; s < Strips; ++s) {
      strips[s][i] = load_blocks<Tag>(from + i * from_step + s * side, side * from_step, load);
    }
  }
#pragma GCC unroll 4
  for (int64_t s = 0; s < Strips; ++s) {
    auto& rows = strips[s];
    // Each round interleaves the first half of the rows with the second.
    for (int64_t round = 1; round < side; round *= 2) {
      hn::Vec<Tag> mixed[side];
      for (int64_t i = 0; i < side / 2; ++i) {
        mixed[2 * i] = hn::InterleaveLower(Tag(), rows[i], rows[i + side / 2]);
        mixed[2 * i + 1] = hn::InterleaveUpper(Tag(), rows[i], rows[i + side / 2]);
      }
      for (int64_t i = 0; i < side; ++i) rows[i] = mixed[i];
    }
    for (int64_t i = 0; i < (Width > 0 ? Width : side); ++i) {
      const int64_t lane = Width > 0 ? lane_after_ends(i, Width) : i;
      hn::StoreU(rows[lane], Tag(), to + (s * side + i) * to_step);
    }
  }
}
#endif

/// `to[c * to_step + r] = from[r * from_step + c]`, for `rows` by `columns` elements.
template <class T, class Tag = hn::ScalableTag<T>>
void transpose(const T* from, int64_t from_step, int64_t rows, int64_t columns, T* to,
               int64_t to_step) {
#if HWY_TARGET != HWY_SCALAR
  constexpr auto height = static_cast<int64_t>(hn::MaxLanes(Tag()));
  constexpr int64_t side = 16 / sizeof(T);
  if (rows >= height && columns >= side) {
    // The last strip in each direction steps back to stay inside, and rewrites a few elements.
    for (int64_t row = 0; row < rows; row += height) {
      const int64_t r = row + height <= rows ? row : rows - height;
      const T* const source = from + r * from_step;
      int64_t column = 0;
      // A whole square at a time, if it fits in registers.
      for (; height <= 16 && column + height <= columns; column += height) {
        transpose_strips<Tag, height / side>(source + column, from_step, to + column * to_step + r,
                                             to_step);
      }
      for (; column < columns; column += side) {
        const int64_t c = column + side <= columns ? column : columns - side;
        transpose_strips<Tag, 1>(source + c, from_step, to + c * to_step + r, to_step);
      }
    }
    return;
  }
  // Pairs and triples, such as the colours of pixels.
  if constexpr (sizeof(T) == 4) {
    if (rows >= height && columns > 1) {
      for (int64_t row = 0; row < rows; row += height) {
        const int64_t r = row + height <= rows ? row : rows - height;
        if (columns == 2) {
          transpose_strips<Tag, 1, 2>(from + r * from_step, from_step, to + r, to_step);
        } else {
          transpose_strips<Tag, 1, 3>(from + r * from_step, from_step, to + r, to_step);
        }
      }
      return;
    }
  }
  if constexpr (height > side) {
    transpose<T, hn::Half<Tag>>(from, from_step, rows, columns, to, to_step);
    return;
  }
#endif
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; ++c) to[c * to_step + r] = from[r * from_step + c];
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
