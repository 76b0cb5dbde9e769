#include "backends/cpu/softmax_column_loops.h"

#include <algorithm>

#include "backends/cpu/simd/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/softmax_column_loops.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/rows.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
HWY_FLATTEN void find_largest(Columns<T> c, T* largest) {
  using V = Lanes<T>;
  for_each_vector<T>(c.count,
                     [=](int64_t i, int64_t n) { V::load(c.x + i, n).store(largest + i); });
  for (int64_t at = c.step; at < c.rows * c.step; at += c.step) {
    for_each_vector<T>(c.count, [=](int64_t i, int64_t n) {
      LargestNumber()(V::load(largest + i), V::load(c.x + at + i, n)).store(largest + i);
    });
  }
}

template <class T>
HWY_FLATTEN void sum_powers(Columns<T> c, const T* largest, T* sums) {
  using V = Lanes<T>;
  for (int64_t i = 0; i < c.count; i += V::count) V(0).store(sums + i);
  // A few rows meet before they join the sums, which shortens the rounding error.
  constexpr int64_t together = 8;
  for (int64_t top = 0; top < c.rows; top += together) {
    const int64_t end = std::min(top + together, c.rows) * c.step;
    for_each_vector<T>(c.count, [=](int64_t i, int64_t n) {
      const V shift = V::load(largest + i);
      V sum = 0;
      for (int64_t at = top * c.step + i; at < end; at += c.step) {
        const V power = exp_of_negative(V::load(c.x + at, n) - shift);
        if (!c.takes_log) power.store(c.y + at, n);
        sum = sum + power;
      }
      (V::load(sums + i) + sum).store(sums + i);
    });
  }
}

template <class T>
HWY_FLATTEN void to_scales(Columns<T> c, T* sums) {
  using V = Lanes<T>;
  for (int64_t i = 0; i < c.count; i += V::count) {
    const V sum = V::load(sums + i);
    (c.takes_log ? log(sum) : 1 / sum).store(sums + i);
  }
}

template <class T>
HWY_FLATTEN void scale_columns(Columns<T> c, const T* largest, const T* scales) {
  using V = Lanes<T>;
  for (int64_t at = 0; at < c.rows * c.step; at += c.step) {
    for_each_vector<T>(c.count, [=](int64_t i, int64_t n) {
      const V scale = V::load(scales + i);
      const V value = c.takes_log ? V::load(c.x + at + i, n) - V::load(largest + i) - scale
                                  : V::load(c.y + at + i, n) * scale;
      value.store(c.y + at + i, n);
    });
  }
}

template <class T>
ColumnLoops<T> column_loops() {
  return {find_largest<T>, sum_powers<T>, to_scales<T>, scale_columns<T>};
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

template <class T>
ColumnLoops<T> ColumnLoops<T>::active() {
  return WEFT_FOR_ACTIVE_ISA(column_loops<T>)();
}

template struct ColumnLoops<float>;
template struct ColumnLoops<double>;

}  // namespace weft::cpu
#endif
