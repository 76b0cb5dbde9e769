#include <array>

#include "backends/cpu/arithmetic.h"
#include "backends/cpu/formula_costs.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/loop.h"
#include "backends/cpu/simd/isa.h"
#include "core/convert.h"
#include "core/dtype.h"
#include "dispatch/formula.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/activations.h"
#include "backends/cpu/simd/division.h"
#include "backends/cpu/simd/powers.h"
#include "backends/cpu/simd/trigonometry.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

#define WEFT_COMPOUND HWY_INLINE
#include "dispatch/compound_functions.h"

template <class T>
HWY_INLINE Lanes<T> as_numbers(Lanes<T> values) {
  return values;
}
template <class T>
HWY_INLINE Lanes<T> as_numbers(Mask<T> mask) {
  return where(mask, 1, 0);
}

template <Formula Row>
struct Function;

#define WEFT_ROW(name, arity, domain, formula, ...)                                               \
  template <>                                                                                     \
  struct Function<Formula::name> {                                                                \
    template <class V>                                                                            \
    static HWY_INLINE V of(V a, [[maybe_unused]] V b, [[maybe_unused]] V c, [[maybe_unused]] V p, \
                           [[maybe_unused]] V q) {                                                \
      return as_numbers(formula);                                                                 \
    }                                                                                             \
  };
WEFT_ELEMENTWISE_TABLE(WEFT_ROW)
#undef WEFT_ROW

/// Runs `leaf` on the elements from `done` to `count`, padded to a whole vector. This way a long
/// formula is compiled once, and a tail gets the very same instructions.
template <class T>
HWY_NOINLINE void run_tail(LeafLoop leaf, int arity, std::byte* const* operands, int64_t done,
                           int64_t count, const void* attributes) {
  using V = Lanes<T>;
  const auto tail_of = [&](int i) { return reinterpret_cast<T*>(operands[i]) + done; };
  std::array<std::array<T, V::count>, 4> padded;
  std::array<std::byte*, 4> pointers{};
  for (int i = 0; i <= arity; ++i) {
    if (i > 0) V::load(tail_of(i), count - done).store(padded[i].data());
    pointers[i] = reinterpret_cast<std::byte*>(padded[i].data());
  }
  leaf(pointers.data(), V::count, attributes);
  V::load(padded[0].data()).store(tail_of(0), count - done);
}

template <Formula Row, class T>
HWY_FLATTEN void formula_loop(std::byte* const* operands, int64_t count, const void* attributes) {
  using V = Lanes<T>;
  const auto& op = *static_cast<const kernel::Elementwise*>(attributes);
  const V p = convert<T>(op.p);
  const V q = convert<T>(op.q);
  // An operand that the row lacks repeats the last one, and the compiler drops its load.
  constexpr int arity = info(Row).arity;
  const auto operand = [=](int i) { return reinterpret_cast<T*>(operands[i < arity ? i : arity]); };
  T* const y = operand(0);
  const T* const a = operand(1);
  const T* const b = operand(2);
  const T* const c = operand(3);
  const int64_t whole = count & -V::count;
  const auto value_at = [=](int64_t i) {
    return Function<Row>::of(V::load(a + i), V::load(b + i), V::load(c + i), p, q);
  };
  int64_t i = 0;
  if constexpr (is_interleaved(Row) && V::count > 1) {
    for (constexpr int64_t n = V::count; i + 4 * n <= whole; i += 4 * n) {
      const std::array values{value_at(i), value_at(i + n), value_at(i + 2 * n),
                              value_at(i + 3 * n)};
      for (int64_t j = 0; j < 4; ++j) values[j].store(y + i + j * n);
    }
  }
  if constexpr (!sums_a_series(Row) && V::count > 1) {
    if (whole > 0) {
      // The last vector overlaps the one before. It is computed first, since `y` may be an input.
      const V last = value_at(count - V::count);
      for (; i < count - V::count; i += V::count) value_at(i).store(y + i);
      return last.store(y + count - V::count);
    }
  }
  for (; i < whole; i += V::count) value_at(i).store(y + i);
  if (whole < count) run_tail<T>(formula_loop<Row, T>, arity, operands, whole, count, attributes);
}

template <Formula Row, class T>
constexpr LeafLoop loop_if_defined() {
  if constexpr (computes_in(info(Row).domain, std::is_floating_point_v<T>)) {
    return formula_loop<Row, T>;
  } else {
    return nullptr;
  }
}

template <class T>
LeafLoop loop_for(Formula formula) {
#define WEFT_ROW(name, ...) loop_if_defined<Formula::name, T>(),
  static constexpr std::array loops = {WEFT_ELEMENTWISE_TABLE(WEFT_ROW)};
#undef WEFT_ROW
  return loops[static_cast<size_t>(formula)];
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

/// float64 has half the lanes, and series twice as long.
int64_t grain_of(const kernel::Elementwise& op) {
  const bool is_wide = element_size(op.compute) == 8;
  if (sums_a_series(op.formula)) return is_wide ? tile_grain / 8 : tile_grain / 2;
  return is_wide ? tile_grain / 2 : tile_grain;
}

}  // namespace

void run(const kernel::Elementwise& op, Views in, Views out) {
  if (in.size() == 2 && run_arithmetic(op, in, out[0])) return;
  const std::array operands{&out[0], in.optional(0), in.optional(1), in.optional(2)};
  const LeafLoop leaf = visit_compute_dtype(
      op.compute, [&]<class T>() { return WEFT_FOR_ACTIVE_ISA(loop_for<T>)(op.formula); });
  run_loop({.operands = std::span(operands).first(in.size() + 1),
            .results = 1,
            .updates = false,
            .compute = op.compute,
            .leaf = leaf,
            .attributes = &op,
            .grain = grain_of(op),
            .shortest_row = sums_a_series(op.formula) ? 128 : 32});
}

}  // namespace weft::cpu
#endif
