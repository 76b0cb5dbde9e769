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

/// `exp` of an `x` from which its row's largest has been taken, so that it cannot overflow.
template <class T>
HWY_INLINE Lanes<T> exp_of_negative(Lanes<T> x) {
  using F = RealFormat<T>;
  // The series is scaled down and the power up, so one product reaches the subnormal results.
  constexpr int lift = 64;
  static constexpr auto terms =
      series<T, (F::single ? 8 : 14)>([](int k) { return inverse_factorial(k) * 0x1p-64L; });
  constexpr T rounder = F::rounder + F::bias + lift;

  const Lanes<T> rounded = fma(x, std::numbers::log2e_v<T>, rounder);
  const Lanes<T> n = rounded - rounder;
  const Lanes<T> r = fma(n, -F::ln2_low, fma(n, -F::ln2_high, x));
  const auto exponent = rounded.template bits_as<std::make_unsigned_t<typename F::Bits>>();
  const Lanes<T> power =
      hn::BitCast(typename Lanes<T>::Tag(), hn::ShiftLeft<F::fraction_bits>(exponent.raw));
  const Mask<T> vanishes = x < (F::single ? -105 : -746);
  return hn::IfThenZeroElse(vanishes.raw, (polynomial(r, terms) * power).raw);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
