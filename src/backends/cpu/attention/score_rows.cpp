#include "backends/cpu/attention/score_rows.h"

#include <algorithm>

#include "backends/cpu/simd/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/attention/score_rows.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/rows.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
HWY_FLATTEN Weighing<T> weigh(T* products, const T* mask, int64_t count, T scale) {
  const auto score = [=](int64_t i, int64_t n) {
    const Lanes<T> scaled = Lanes<T>::load(products + i, n) * scale;
    return mask != nullptr ? scaled + Lanes<T>::load(mask + i, n) : scaled;
  };
  T largest = fold_vectors<T>(count, LargestNumber(), score);
  if (largest == -RealFormat<T>::infinity) largest = 0;
  return {largest, sum_over<T>(count, [=](int64_t i, int64_t n) {
            const Lanes<T> weight = exp_of_negative(score(i, n) - largest);
            weight.store(products + i, n);
            return weight;
          })};
}

template <class T>
HWY_FLATTEN void differentiate(T* weights, T* gradients, int64_t count, T sum, T scale) {
  using V = Lanes<T>;
  const T factor = sum == 0 ? 0 : 1 / sum;
  const T expected = factor * sum_over<T>(count, [=](int64_t i, int64_t n) {
                       return V::load(weights + i, n) * V::load(gradients + i, n);
                     });
  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    const V probability = V::load(weights + i, n) * factor;
    probability.store(weights + i, n);
    (probability * ((V::load(gradients + i, n) - expected) * scale)).store(gradients + i, n);
  });
}

template <class T>
HWY_FLATTEN void exclude_zeros(T* mask, int64_t count) {
  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    where(Lanes<T>::load(mask + i, n) == 0, -RealFormat<T>::infinity, 0).store(mask + i, n);
  });
}

template <class T>
HWY_FLATTEN void multiply_row(T* row, int64_t count, T factor) {
  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    (Lanes<T>::load(row + i, n) * factor).store(row + i, n);
  });
}

/// The compiler vectorises it.
template <class T>
void drop(T* HWY_RESTRICT row, const float* HWY_RESTRICT draws, int64_t count, float share,
          T factor) {
  for (int64_t i = 0; i < count; ++i) row[i] *= draws[i] < share ? 0 : factor;
}

template <class T>
ScoreRows<T> score_rows() {
  return {weigh<T>, differentiate<T>, exclude_zeros<T>, multiply_row<T>, drop<T>};
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

template <class T>
ScoreRows<T> ScoreRows<T>::active() {
  return WEFT_FOR_ACTIVE_ISA(score_rows<T>)();
}

template struct ScoreRows<float>;
template struct ScoreRows<double>;

}  // namespace weft::cpu
#endif
