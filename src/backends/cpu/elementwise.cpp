#include "backends/cpu/kernels.h"
#include "backends/cpu/loop.h"
#include "backends/cpu/simd/isa.h"
#include "core/convert.h"
#include "core/dtype.h"
#include "dispatch/formula.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/exponential.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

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

template <Formula Row, class T>
HWY_FLATTEN void formula_loop(std::byte* const* operands, int64_t count, const void* attributes) {
  using V = Lanes<T>;
  const auto& op = *static_cast<const kernel::Elementwise*>(attributes);
  const V p = convert<T>(op.p);
  const V q = convert<T>(op.q);
  // An operand that the row lacks repeats the last one, and the compiler drops its load.
  const auto operand = [&](int i) {
    return reinterpret_cast<T*>(operands[std::min(i, info(Row).arity)]);
  };
  T* const y = operand(0);
  const T* const a = operand(1);
  const T* const b = operand(2);
  const T* const c = operand(3);
  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    Function<Row>::of(V::load(a + i, n), V::load(b + i, n), V::load(c + i, n), p, q)
        .store(y + i, n);
  });
}

template <Formula Row, class T>
constexpr LeafLoop loop_if_defined() {
  if constexpr (info(Row).domain == Domain::real && std::is_integral_v<T>) {
    return nullptr;
  } else {
    return formula_loop<Row, T>;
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

void run(const kernel::Elementwise& op, Views in, Views out) {
  const std::array operands{&out[0], in.optional(0), in.optional(1), in.optional(2)};
  const LeafLoop leaf = visit_compute_dtype(
      op.compute, [&]<class T>() { return WEFT_FOR_ACTIVE_ISA(loop_for<T>)(op.formula); });
  run_loop({.operands = std::span(operands).first(in.size() + 1),
            .results = 1,
            .updates = false,
            .compute = op.compute,
            .leaf = leaf,
            .attributes = &op});
}

}  // namespace weft::cpu
#endif
