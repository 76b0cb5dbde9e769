// What softmax, the norms and attention do along one contiguous row.
#if defined(WEFT_SIMD_ROWS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_ROWS_H
#undef WEFT_SIMD_ROWS_H
#else
#define WEFT_SIMD_ROWS_H
#endif

#include "backends/cpu/simd/exponential.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// The sum of `term(i, n)` over a row. Long rows are added up in pieces, in double.
template <class T, class Term>
HWY_INLINE T sum_over(int64_t count, const Term& term) {
  constexpr int64_t piece = 128 * Lanes<T>::count;
  double total = 0;
  for (int64_t start = 0; start < count; start += piece) {
    total += fold_vectors<T>(count - start < piece ? count - start : piece, Sum(),
                             [&](int64_t i, int64_t n) { return term(start + i, n); });
  }
  return static_cast<T>(total);
}

/// `Largest` in one instruction, for rows whose NaNs will show in a later sum anyway.
struct LargestNumber : Largest {
  template <class T>
  WEFT_LANES_FUNCTION Lanes<T> operator()(Lanes<T> a, Lanes<T> b) const {
    return hn::Max(a.raw, b.raw);
  }
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
