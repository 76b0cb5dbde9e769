#include "backends/cpu/channel_loops.h"

#include <algorithm>

#include "backends/cpu/simd/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/channel_loops.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/rows.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Sums `term(at, n, mean)` over each channel, for vectors of `n` elements from offset `at`.
template <class T, class Term>
HWY_INLINE void sum_channels(ChannelBlock block, const T* means, T* totals, const Term& term) {
  using V = Lanes<T>;
  std::fill_n(totals, block.channels, 0);
  if (block.length > 1) {
    for (int64_t row = 0; row < block.rows; ++row) {
      for (int64_t c = 0; c < block.channels; ++c) {
        const int64_t first = row * block.row_step + c * block.length;
        totals[c] += sum_over<T>(block.length, [&, mean = V(means[c])](int64_t i, int64_t n) {
          return term(first + i, n, mean);
        });
      }
    }
    return;
  }
  // A few rows meet in a register before they join the totals.
  constexpr int64_t together = 8;
  for (int64_t top = 0; top < block.rows; top += together) {
    const int64_t bottom = std::min(top + together, block.rows);
    for_each_vector<T>(block.channels, [&](int64_t c, int64_t n) {
      const V mean = V::load(means + c, n);
      V total = 0;
      for (int64_t row = top; row < bottom; ++row) {
        total = total + term(row * block.row_step + c, n, mean);
      }
      (V::load(totals + c, n) + total).store(totals + c, n);
    });
  }
}

template <class T>
HWY_FLATTEN void sum(ChannelBlock block, const T* x, const T* origins, T* totals) {
  sum_channels(block, origins, totals, [=](int64_t at, int64_t n, Lanes<T> origin) {
    return Lanes<T>::load(x + at, n) - origin;
  });
}

template <class T>
HWY_FLATTEN void sum_squares(ChannelBlock block, const T* x, const T* means, T* totals) {
  sum_channels(block, means, totals, [=](int64_t at, int64_t n, Lanes<T> mean) {
    const Lanes<T> deviation = Lanes<T>::load(x + at, n) - mean;
    return deviation * deviation;
  });
}

template <class T>
HWY_FLATTEN void sum_products(ChannelBlock block, const T* g, const T* x, const T* means,
                              T* totals) {
  sum_channels(block, means, totals, [=](int64_t at, int64_t n, Lanes<T> mean) {
    return Lanes<T>::load(g + at, n) * (Lanes<T>::load(x + at, n) - mean);
  });
}

template <class T>
HWY_FLATTEN void rescale(ChannelBlock block, const T* x, const T* mean, const T* scale,
                         const T* shift, const T* g, const T* weight, T* y) {
  using V = Lanes<T>;
  const auto write = [=](int64_t at, int64_t n, const auto& of_channel) {
    V value = fma(V::load(x + at, n) - of_channel(mean), of_channel(scale), of_channel(shift));
    if (g != nullptr) value = fma(V::load(g + at, n), of_channel(weight), value);
    value.store(y + at, n);
  };
  for (int64_t first = 0; first < block.rows * block.row_step; first += block.row_step) {
    if (block.length == 1) {
      for_each_vector<T>(block.channels, [=](int64_t c, int64_t n) {
        write(first + c, n, [=](const T* values) { return V::load(values + c, n); });
      });
      continue;
    }
    for (int64_t c = 0; c < block.channels; ++c) {
      for_each_vector<T>(block.length, [=](int64_t i, int64_t n) {
        write(first + c * block.length + i, n, [=](const T* values) { return V(values[c]); });
      });
    }
  }
}

template <class T>
ChannelLoops<T> channel_loops() {
  return {sum<T>, sum_squares<T>, sum_products<T>, rescale<T>};
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

template <class T>
ChannelLoops<T> ChannelLoops<T>::active() {
  return WEFT_FOR_ACTIVE_ISA(channel_loops<T>)();
}

template struct ChannelLoops<float>;
template struct ChannelLoops<double>;

}  // namespace weft::cpu
#endif
