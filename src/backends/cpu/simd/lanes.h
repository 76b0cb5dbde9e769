// The arithmetic that formulas and leaf loops are written in: one vector register, with the
// operators of a number. It is compiled once per instruction set, so its guard toggles.
#if defined(WEFT_SIMD_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_LANES_H
#undef WEFT_SIMD_LANES_H
#else
#define WEFT_SIMD_LANES_H
#endif

#include <hwy/highway.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#define WEFT_LANES_FUNCTION HWY_ATTR HWY_INLINE

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int vector_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

/// A yes or no for each lane of a `Lanes<T>`.
template <class T>
struct Mask {
  hn::Mask<hn::ScalableTag<T>> raw;

  WEFT_LANES_FUNCTION friend Mask operator&(Mask a, Mask b) { return {hn::And(a.raw, b.raw)}; }
  WEFT_LANES_FUNCTION friend Mask operator|(Mask a, Mask b) { return {hn::Or(a.raw, b.raw)}; }
  WEFT_LANES_FUNCTION friend Mask operator!(Mask a) { return {hn::Not(a.raw)}; }

  /// The first lane that is set, or -1.
  [[nodiscard]] WEFT_LANES_FUNCTION int64_t first() const {
    return hn::FindFirstTrue(hn::ScalableTag<T>(), raw);
  }
};

/// Stores the first `count` lanes, from 1 to all, as two narrower stores that may overlap. AVX2's
/// masked store takes some forty micro-ops on AMD, and other targets have none.
template <class Tag, class T>
HWY_INLINE void store_by_halves(hn::Vec<Tag> values, T* to, [[maybe_unused]] int64_t count) {
  constexpr auto half = static_cast<int64_t>(hn::MaxLanes(Tag()) / 2);
  if constexpr (half <= 1) {
    *to = hn::GetLane(values);
    if (half == 1 && count == 2) hn::StoreU(values, Tag(), to);
  } else if (const hn::Half<Tag> narrow; count <= half) {
    store_by_halves<hn::Half<Tag>>(hn::LowerHalf(narrow, values), to, count);
  } else {
    const hn::RebindToSigned<Tag> integers;
    const auto moved = hn::Min(hn::Iota(integers, 0) + hn::Set(integers, count - half),
                               hn::Set(integers, 2 * half - 1));
    const auto last = hn::TableLookupLanes(values, hn::IndicesFromVec(Tag(), moved));
    hn::StoreU(hn::LowerHalf(narrow, values), narrow, to);
    hn::StoreU(hn::LowerHalf(narrow, last), narrow, to + count - half);
  }
}

/// Loads `count` elements, fewer than a vector's worth, as two narrower loads that may overlap. A
/// masked load takes ten cycles on older AMD processors. `lane_after_ends` says where each one is.
template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_ends(const T* from, [[maybe_unused]] int64_t count) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr auto half = static_cast<int64_t>(hn::MaxLanes(Tag()) / 2); half > 0) {
    const hn::Half<Tag> narrow;
    if (count < half) return hn::ZeroExtendVector(Tag(), load_ends<hn::Half<Tag>>(from, count));
    return hn::Combine(Tag(), hn::LoadU(narrow, from + count - half), hn::LoadU(narrow, from));
  }
#endif
  return hn::LoadU(Tag(), from);
}

HWY_INLINE int64_t lane_after_ends(int64_t element, int64_t count) {
  const auto half = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)));
  return element < half ? element : element + 2 * half - count;
}

template <class T>
struct Lanes {
  using Tag = hn::ScalableTag<T>;
  using Raw = hn::Vec<Tag>;
  static constexpr auto count = static_cast<int64_t>(hn::MaxLanes(Tag()));
  static constexpr bool is_real = std::is_floating_point_v<T>;
  /// Whether a masked load is one instruction that touches nothing past its mask.
  static constexpr bool loads_masked = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

  Raw raw;

  Lanes() = default;
  WEFT_LANES_FUNCTION Lanes(Raw values) : raw(values) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  WEFT_LANES_FUNCTION Lanes(Number value) : raw(hn::Set(Tag(), static_cast<T>(value))) {}

  [[nodiscard]] WEFT_LANES_FUNCTION static Mask<T> first(int64_t n) {
    return {hn::FirstN(Tag(), static_cast<size_t>(n))};
  }

  [[nodiscard]] WEFT_LANES_FUNCTION static Mask<T> none() {
    return {hn::MaskFromVec(hn::Zero(Tag()))};
  }

  [[nodiscard]] WEFT_LANES_FUNCTION static Lanes load(const T* from) {
    return hn::LoadU(Tag(), from);
  }
  /// The first `n` lanes, from 1 to all, and zeros after them.
  [[nodiscard]] WEFT_LANES_FUNCTION static Lanes load(const T* from, int64_t n) {
    if (n == count) return load(from);
    if constexpr (loads_masked) {
      return hn::MaskedLoad(first(n).raw, Tag(), from);
    } else {
      T padded[count] = {};
      for (int64_t i = 0; i < count; ++i) padded[i] = i < n ? from[i] : 0;
      return load(padded);
    }
  }

  WEFT_LANES_FUNCTION void store(T* to) const { hn::StoreU(raw, Tag(), to); }
  /// Writes the first `n` lanes, from 1 to all.
  WEFT_LANES_FUNCTION void store(T* to, int64_t n) const {
    if (n == count) {
      store(to);
    } else if constexpr (HWY_TARGET == HWY_AVX3) {
      hn::BlendedStore(raw, first(n).raw, Tag(), to);
    } else {
      store_by_halves<Tag>(raw, to, n);
    }
  }

  /// The same bits as lanes of another type of the same size.
  template <class Other>
  [[nodiscard]] WEFT_LANES_FUNCTION Lanes<Other> bits_as() const {
    return hn::BitCast(typename Lanes<Other>::Tag(), raw);
  }

  WEFT_LANES_FUNCTION friend Lanes operator+(Lanes a, Lanes b) { return hn::Add(a.raw, b.raw); }
  WEFT_LANES_FUNCTION friend Lanes operator-(Lanes a, Lanes b) { return hn::Sub(a.raw, b.raw); }
  WEFT_LANES_FUNCTION friend Lanes operator/(Lanes a, Lanes b) { return hn::Div(a.raw, b.raw); }
  WEFT_LANES_FUNCTION friend Lanes operator-(Lanes a) { return hn::Neg(a.raw); }
  WEFT_LANES_FUNCTION friend Lanes operator*(Lanes a, Lanes b) {
    if constexpr (is_real) {
      return hn::Mul(a.raw, b.raw);
    } else {
      // Unsigned, so that overflow wraps on the one-lane target too.
      const hn::RebindToUnsigned<Tag> wrapping;
      return hn::BitCast(Tag(), hn::BitCast(wrapping, a.raw) * hn::BitCast(wrapping, b.raw));
    }
  }
  /// `a * b + c`, rounded once where the target can.
  WEFT_LANES_FUNCTION friend Lanes fma(Lanes a, Lanes b, Lanes c) {
    if constexpr (is_real) {
      return hn::MulAdd(a.raw, b.raw, c.raw);
    } else {
      return a * b + c;
    }
  }
  WEFT_LANES_FUNCTION friend Lanes sqrt(Lanes a) { return hn::Sqrt(a.raw); }

  WEFT_LANES_FUNCTION friend Mask<T> operator==(Lanes a, Lanes b) { return {hn::Eq(a.raw, b.raw)}; }
  WEFT_LANES_FUNCTION friend Mask<T> operator!=(Lanes a, Lanes b) { return !(a == b); }
  WEFT_LANES_FUNCTION friend Mask<T> operator<(Lanes a, Lanes b) { return {hn::Lt(a.raw, b.raw)}; }
  WEFT_LANES_FUNCTION friend Mask<T> operator>(Lanes a, Lanes b) { return b < a; }
  WEFT_LANES_FUNCTION friend Mask<T> operator>=(Lanes a, Lanes b) { return b <= a; }
  WEFT_LANES_FUNCTION friend Mask<T> operator<=(Lanes a, Lanes b) {
    if constexpr (is_real) {
      return {hn::Le(a.raw, b.raw)};
    } else {
      return !(b < a);
    }
  }
  WEFT_LANES_FUNCTION friend Mask<T> isnan(Lanes a) {
    if constexpr (is_real) {
      return {hn::IsNaN(a.raw)};
    } else {
      return none();
    }
  }
};

template <class T>
HWY_INLINE Lanes<T> where(Mask<T> mask, std::type_identity_t<Lanes<T>> yes,
                          std::type_identity_t<Lanes<T>> no) {
  return hn::IfThenElse(mask.raw, yes.raw, no.raw);
}

/// For a vector that is loaded and then used several times. GCC would load it again for each use.
template <class T>
HWY_INLINE Lanes<T> in_register(Lanes<T> x) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("" : "+v"(x.raw.raw));
#endif
  return x;
}

/// `a` where it is the greater, so `b` of two zeros. Either, if one is NaN.
template <class T>
HWY_INLINE Lanes<T> greater_or(Lanes<T> a, Lanes<T> b) {
  // x86 has this as one instruction. Arm's puts the positive zero first.
  return HWY_ARCH_X86 ? Lanes<T>(hn::Max(a.raw, b.raw)) : where(a > b, a, b);
}

// These give `x` if either is NaN, as x86's instructions give their second operand.

template <class T>
HWY_INLINE Lanes<T> at_most(Lanes<T> x, std::type_identity_t<Lanes<T>> high) {
  constexpr bool has_instruction = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;
  return has_instruction ? Lanes<T>(hn::Min(high.raw, x.raw)) : where(x > high, high, x);
}
template <class T>
HWY_INLINE Lanes<T> at_least(Lanes<T> x, std::type_identity_t<Lanes<T>> low) {
  constexpr bool has_instruction = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;
  return has_instruction ? Lanes<T>(hn::Max(low.raw, x.raw)) : where(x < low, low, x);
}

/// NaN if either is.
template <class T>
HWY_INLINE Lanes<T> maximum(Lanes<T> a, Lanes<T> b) {
  return where(isnan(a), a, at_least(b, a));
}
template <class T>
HWY_INLINE Lanes<T> minimum(Lanes<T> a, Lanes<T> b) {
  return where(isnan(a), a, at_most(b, a));
}

/// The lanes combined pairwise into one value.
template <class T, class Combine>
HWY_INLINE T fold(Lanes<T> values, [[maybe_unused]] Combine combine) {
#if HWY_TARGET != HWY_SCALAR
  const typename Lanes<T>::Tag tag;
  constexpr int64_t count = Lanes<T>::count;
  if constexpr (count >= 16) values = combine(values, Lanes<T>(hn::Reverse(tag, values.raw)));
  if constexpr (count >= 8) values = combine(values, Lanes<T>(hn::Reverse8(tag, values.raw)));
  if constexpr (count >= 4) values = combine(values, Lanes<T>(hn::Reverse4(tag, values.raw)));
  values = combine(values, Lanes<T>(hn::Reverse2(tag, values.raw)));
#endif
  return hn::GetLane(values.raw);
}

// Ways to combine values, each with the value that changes nothing.

struct Sum {
  template <class T>
  static constexpr T identity = 0;
  template <class T>
  WEFT_LANES_FUNCTION Lanes<T> operator()(Lanes<T> a, Lanes<T> b) const {
    return a + b;
  }
};

struct Largest {
  template <class T>
  static constexpr T identity =
      std::is_integral_v<T> ? std::numeric_limits<T>::min() : -std::numeric_limits<T>::infinity();
  template <class T>
  WEFT_LANES_FUNCTION Lanes<T> operator()(Lanes<T> a, Lanes<T> b) const {
    return maximum(a, b);
  }
};

struct Smallest {
  template <class T>
  static constexpr T identity =
      std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
  template <class T>
  WEFT_LANES_FUNCTION Lanes<T> operator()(Lanes<T> a, Lanes<T> b) const {
    return minimum(a, b);
  }
};

/// Calls `body(i, n)` on each vector of `count` elements. `n` is the full width but for the last
/// call, and since `body` is inlined twice, that check costs nothing in the main loop.
template <class T, class Body>
HWY_INLINE void for_each_vector(int64_t count, const Body& body) {
  constexpr int64_t width = Lanes<T>::count;
  int64_t i = 0;
  for (; i + width <= count; i += width) body(i, width);
  if (const int64_t rest = count & (width - 1); rest > 0) body(i, rest);
}

/// The same, for a `body<Vectors>(i, n)` that takes several vectors at once while there are enough.
template <class T, class Body>
HWY_INLINE void for_each_four_vectors(int64_t count, const Body& body) {
  constexpr int64_t width = Lanes<T>::count;
  int64_t done = 0;
  for (; done + 4 * width <= count; done += 4 * width) body.template operator()<4>(done, width);
  for_each_vector<T>(count - done,
                     [&](int64_t i, int64_t n) { body.template operator()<1>(done + i, n); });
}

/// The four whole vectors of terms from element `i` on, combined as a tree.
template <class T, class Combine, class Term>
HWY_INLINE Lanes<T> combine_four(int64_t i, Combine combine, const Term& term) {
  constexpr int64_t n = Lanes<T>::count;
  return combine(combine(term(i, n), term(i + n, n)),
                 combine(term(i + 2 * n, n), term(i + 3 * n, n)));
}

/// Combines `total` with `term(i, n)` over the vectors of `count` elements, and then across lanes.
template <class T, class Combine, class Term>
HWY_INLINE T fold_vectors(int64_t count, Combine combine, const Term& term,
                          Lanes<T> total = Combine::template identity<T>) {
  using V = Lanes<T>;
  const V identity = Combine::template identity<T>;
  int64_t i = 0;
  // Four terms meet before they join the total, which shortens the chain and the rounding error.
  for (; i + 4 * V::count <= count; i += 4 * V::count) {
    total = combine(total, combine_four<T>(i, combine, term));
  }
  for (; i + V::count <= count; i += V::count) total = combine(total, term(i, V::count));
  if (i < count) total = combine(total, where(V::first(count - i), term(i, count - i), identity));
  return fold(total, combine);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
