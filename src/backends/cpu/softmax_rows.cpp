#include "backends/cpu/softmax_rows.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/simd/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/softmax_rows.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/rows.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE T largest_of(const T* x, int64_t count) {
  return fold_vectors<T>(count, LargestNumber(),
                         [=](int64_t i, int64_t n) { return Lanes<T>::load(x + i, n); });
}

template <class T>
HWY_FLATTEN LogSumExp<T> log_sum_exp(const T* x, int64_t count) {
  const T largest = largest_of(x, count);
  const T sum = sum_over<T>(count, [=](int64_t i, int64_t n) {
    return exp_of_negative(Lanes<T>::load(x + i, n) - largest);
  });
  return {largest, std::log(sum)};
}

template <class T>
HWY_FLATTEN void softmax(const T* x, T* y, int64_t count, T scale) {
  using V = Lanes<T>;
  const T largest = largest_of(x, count);
  const T factor = scale / sum_over<T>(count, [=](int64_t i, int64_t n) {
                     const V power = exp_of_negative(V::load(x + i, n) - largest);
                     power.store(y + i, n);
                     return power;
                   });
  for_each_vector<T>(count,
                     [=](int64_t i, int64_t n) { (V::load(y + i, n) * factor).store(y + i, n); });
}

template <class T>
HWY_FLATTEN void log_softmax(const T* x, T* y, int64_t count) {
  const LogSumExp<T> total = log_sum_exp(x, count);
  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    (Lanes<T>::load(x + i, n) - total.largest - total.log_sum).store(y + i, n);
  });
}

template <class T>
HWY_FLATTEN void down_columns(const T* x, T* y, int64_t rows, int64_t columns, int64_t step,
                              bool takes_log) {
  using V = Lanes<T>;
  V largest[most_columns / V::count];
  V sums[most_columns / V::count];
  const auto each_vector = [=](const auto& body) {
    for_each_vector<T>(columns, [&](int64_t i, int64_t n) { body(i, n, size_t(i) / V::count); });
  };
  each_vector([&](int64_t i, int64_t n, size_t v) {
    largest[v] = V::load(x + i, n);
    sums[v] = 0;
  });
  for (int64_t at = step; at < rows * step; at += step) {
    each_vector([&](int64_t i, int64_t n, size_t v) {
      largest[v] = LargestNumber()(largest[v], V::load(x + at + i, n));
    });
  }
  // A few rows meet before they join the sums, which shortens the rounding error.
  constexpr int64_t together = 8;
  for (int64_t top = 0; top < rows; top += together) {
    each_vector([&, end = std::min(top + together, rows) * step](int64_t i, int64_t n, size_t v) {
      V sum = 0;
      for (int64_t at = top * step + i; at < end; at += step) {
        const V power = exp_of_negative(V::load(x + at, n) - largest[v]);
        if (!takes_log) power.store(y + at, n);
        sum = sum + power;
      }
      sums[v] = sums[v] + sum;
    });
  }
  each_vector([&](int64_t /*i*/, int64_t /*n*/, size_t v) {
    sums[v] = takes_log ? log(sums[v]) : 1 / sums[v];
  });
  for (int64_t at = 0; at < rows * step; at += step) {
    each_vector([&](int64_t i, int64_t n, size_t v) {
      const V value = takes_log ? V::load(x + at + i, n) - largest[v] - sums[v]
                                : V::load(y + at + i, n) * sums[v];
      value.store(y + at + i, n);
    });
  }
}

template <class T>
HWY_FLATTEN void softmax_backward(const T* g, const T* y, T* dx, int64_t count) {
  using V = Lanes<T>;
  const T mean = sum_over<T>(
      count, [=](int64_t i, int64_t n) { return V::load(g + i, n) * V::load(y + i, n); });
  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    (V::load(y + i, n) * (V::load(g + i, n) - mean)).store(dx + i, n);
  });
}

template <class T>
HWY_FLATTEN void log_softmax_backward(const T* g, const T* y, T* dx, int64_t count) {
  using V = Lanes<T>;
  const T total = sum_over<T>(count, [=](int64_t i, int64_t n) { return V::load(g + i, n); });
  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    (V::load(g + i, n) - exp(V::load(y + i, n)) * total).store(dx + i, n);
  });
}

template <class T>
SoftmaxRows<T> softmax_rows() {
  return {log_sum_exp<T>,  softmax<T>,          log_softmax<T>,
          down_columns<T>, softmax_backward<T>, log_softmax_backward<T>};
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

template <class T>
SoftmaxRows<T> SoftmaxRows<T>::active() {
  return WEFT_FOR_ACTIVE_ISA(softmax_rows<T>)();
}

template struct SoftmaxRows<float>;
template struct SoftmaxRows<double>;

}  // namespace weft::cpu
#endif
