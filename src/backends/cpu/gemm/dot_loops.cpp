#include "backends/cpu/gemm/dot_loops.h"

#include <algorithm>

#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/gemm/dot_loops.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR
/// Adds up the 16-byte blocks of a vector.
template <class Tag, class T>
HWY_INLINE void store_sum_of_blocks(hn::Vec<Tag> values, T* to) {
  if constexpr (hn::MaxLanes(Tag()) * sizeof(T) == 16) {
    hn::StoreU(values, Tag(), to);
  } else {
    const hn::Half<Tag> half;
    store_sum_of_blocks<hn::Half<Tag>>(hn::LowerHalf(half, values) + hn::UpperHalf(half, values),
                                       to);
  }
}
#endif

/// The sum of each vector's lanes. Vectors that merge as they are added up share the shuffles.
template <class T, int Count>
HWY_INLINE void fold_each(const Lanes<T> (&vectors)[Count], T* totals) {
#if HWY_TARGET == HWY_SCALAR
  for (int j = 0; j < Count; ++j) totals[j] = fold(vectors[j], Sum());
#else
  using Tag = typename Lanes<T>::Tag;
  const auto merged = [](Lanes<T> a, Lanes<T> b) {
    return Lanes<T>(hn::InterleaveLower(Tag(), a.raw, b.raw) +
                    hn::InterleaveUpper(Tag(), a.raw, b.raw));
  };
  for (int j = 0; j < Count; j += 16 / sizeof(T)) {
    const Lanes<T>* const v = vectors + j;
    if constexpr (sizeof(T) == 8) {
      store_sum_of_blocks<Tag>(merged(v[0], v[1]).raw, totals + j);
    } else {
      store_sum_of_blocks<Tag>(merged(merged(v[0], v[2]), merged(v[1], v[3])).raw, totals + j);
    }
  }
#endif
}

/// `Few` runs against up to `Many`. Each one's results are `gap` apart, and start `y_step` after
/// the last's.
template <class T, int Few, int Many>
HWY_INLINE void dot_tile(Matrix<T> few, Runs<T> many, int64_t depth, T* y, int64_t y_step,
                         int64_t gap) {
  using V = Lanes<T>;
  const T* runs[Many];
  for (int j = 0; j < Many; ++j)
    runs[j] = many.rows.from(std::min<int64_t>(j, many.count - 1), 0).data;
  V sums[Few][Many];
  for (auto& row : sums) {
    for (V& sum : row) sum = 0;
  }
  for_each_vector<T>(depth, [&](int64_t k, int64_t n) {
    V factors[Few];
    for (int i = 0; i < Few; ++i)
      factors[i] = in_register(V::load(few.data + i * few.row_step + k, n));
#pragma GCC unroll 8
    for (int j = 0; j < Many; ++j) {
      const V other = Few > 1 ? in_register(V::load(runs[j] + k, n)) : V::load(runs[j] + k, n);
      for (int i = 0; i < Few; ++i) sums[i][j] = fma(factors[i], other, sums[i][j]);
    }
  });
#pragma GCC unroll 3
  for (int i = 0; i < Few; ++i) {
    T* const to = y + i * y_step;
    if (many.count >= Many && gap == 1) {
      fold_each(sums[i], to);
      continue;
    }
    T totals[Many];
    fold_each(sums[i], totals);
#pragma GCC unroll 8
    for (int j = 0; j < Many; ++j) {
      if (j < many.count) to[j * gap] = totals[j];
    }
  }
}

/// Runs that total less are likely to be in a cache, where to spread them would only cost stores.
constexpr int64_t least_spread_bytes = int64_t{128} << 10;

template <class T>
HWY_FLATTEN void dot_products(Runs<T> few, Runs<T> many, int64_t depth, T* y) {
  // Eight sums or more keep both multiply-add units busy, and twelve fit beside their factors.
  const int64_t band = few.count == 1 ? 8 : 4;
  const int64_t tiles = ceil_div(many.count, band);
  // The hardware fetches ahead well only along a long stream. So a tile takes runs that are far
  // apart, and the next tile goes on where each of them ended.
  const int64_t gap = many.count * depth * int64_t{sizeof(T)} >= least_spread_bytes ? tiles : 1;
  for (int64_t tile = 0; tile < tiles; ++tile) {
    const int64_t j = gap == 1 ? tile * band : tile;
    const Runs<T> runs{{many.rows.from(j, 0).data, gap * many.rows.row_step, 1},
                       gap == 1 ? many.count - j : ceil_div(many.count - j, gap)};
    if (few.count == 1) {
      dot_tile<T, 1, 8>(few.rows, runs, depth, y + j, 0, gap);
      continue;
    }
    // An odd count starts with three, and the rest go in twos.
    int64_t i = few.count % 2 * 3;
    if (i > 0) dot_tile<T, 3, 4>(few.rows, runs, depth, y + j, many.count, gap);
    for (; i < few.count; i += 2) {
      dot_tile<T, 2, 4>(few.rows.from(i, 0), runs, depth, y + i * many.count + j, many.count, gap);
    }
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

template <class T>
void dot_products(Runs<T> few, Runs<T> many, int64_t depth, T* y) {
  WEFT_FOR_ACTIVE_ISA(dot_products<T>)(few, many, depth, y);
}

template void dot_products(Runs<float>, Runs<float>, int64_t, float*);
template void dot_products(Runs<double>, Runs<double>, int64_t, double*);

}  // namespace weft::cpu
#endif
