#include "backends/cpu/softmax_rows.h"

#include <cmath>

#include "backends/cpu/prefetch.h"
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

/// The sum of `power(i, n)` over a row. The exponentials leave the bus idle, so meanwhile it
/// fetches what follows each of `rows`. The hardware sees shorter rows coming, and longer ones
/// would not stay in L2.
template <class T, class Power, class... Rows>
HWY_INLINE T sum_of_powers(int64_t count, const Power& power, Rows... rows) {
  const int64_t bytes = count * int64_t{sizeof(T)};
  if (bytes < 512 || bytes > int64_t{256} * 1024) return sum_over<T>(count, power);
  return sum_over<T>(count, [=](int64_t i, int64_t n) {
    (prefetch(rows, count + i), ...);
    return power(i, n);
  });
}

template <class T>
HWY_FLATTEN LogSumExp<T> log_sum_exp(const T* x, int64_t count) {
  const T largest = largest_of(x, count);
  const auto power = [=](int64_t i, int64_t n) {
    return exp_of_negative(Lanes<T>::load(x + i, n) - largest);
  };
  return {largest, std::log(sum_of_powers<T>(count, power, x))};
}

template <class T>
HWY_FLATTEN void softmax(const T* x, T* y, int64_t count, T scale) {
  using V = Lanes<T>;
  const T largest = largest_of(x, count);
  const auto stored_power = [=](int64_t i, int64_t n) {
    const V power = exp_of_negative(V::load(x + i, n) - largest);
    power.store(y + i, n);
    return power;
  };
  const T factor = scale / sum_of_powers<T>(count, stored_power, x, y);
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
  return {log_sum_exp<T>, softmax<T>, log_softmax<T>, softmax_backward<T>, log_softmax_backward<T>};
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
