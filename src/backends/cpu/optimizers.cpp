#include <array>
#include <cmath>

#include "backends/cpu/kernels.h"
#include "backends/cpu/loop.h"
#include "backends/cpu/simd/isa.h"
#include "core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/optimizers.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

#define WEFT_COMPOUND HWY_INLINE
#include "dispatch/update_rules.h"

/// The operands are the parameter, its state, and then its gradient.
template <class T, class Rule, class Attributes>
HWY_FLATTEN void update(std::byte* const* operands, int64_t count, const void* attributes) {
  using V = Lanes<T>;
  const Rule rule(*static_cast<const Attributes*>(attributes));
  const int updated_count = rule.updated_count();
  Updated<T*> data{};
  for (int k = 0; k < updated_count; ++k) data[k] = reinterpret_cast<T*>(operands[k]);
  const auto* const gradients = reinterpret_cast<T*>(operands[updated_count]);

  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    const auto load = [&](int k) { return k < updated_count ? V::load(data[k] + i, n) : V(0); };
    Updated<V> values{load(0), load(1), load(2), load(3)};
    rule(values, V::load(gradients + i, n));
#pragma GCC unroll 4
    for (int k = 0; k < most_updated; ++k) {
      if (k < updated_count) values[k].store(data[k] + i, n);
    }
  });
}

template <class T>
constexpr auto& sgd_loop = update<T, SgdRule<T>, kernel::SgdStep>;
template <class T>
constexpr auto& adam_loop = update<T, AdamRule<T>, kernel::AdamStep>;
template <class T>
constexpr auto& rmsprop_loop = update<T, RmspropRule<T>, kernel::RmspropStep>;

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

/// Runs `leaf_for.operator()<T>()` over each parameter, its state and its gradient.
void update_each(Views gradients, Views updated, const void* attributes, const auto& leaf_for) {
  const int count = gradients.size();
  const int results = updated.size() / count;
  Vector<std::array<const View*, most_operands>> operands(static_cast<size_t>(count));
  Vector<Loop> loops(operands.size());
  for (int i = 0; i < count; ++i) {
    for (int kind = 0; kind < results; ++kind) operands[i][kind] = &updated[kind * count + i];
    operands[i][results] = &gradients[i];
    const DType compute = compute_dtype(updated[i].dtype);
    loops[i] = {.operands = std::span(operands[i]).first(results + 1),
                .results = results,
                .updates = true,
                .compute = compute,
                .leaf = visit_float_dtype(compute, leaf_for),
                .attributes = attributes};
  }
  run_loops(loops);
}

}  // namespace

void run(const kernel::SgdStep& op, Views in, Views out) {
  update_each(in, out, &op, []<class T>() -> LeafLoop { return WEFT_FOR_ACTIVE_ISA(sgd_loop<T>); });
}

void run(const kernel::AdamStep& op, Views in, Views out) {
  update_each(in, out, &op,
              []<class T>() -> LeafLoop { return WEFT_FOR_ACTIVE_ISA(adam_loop<T>); });
}

void run(const kernel::RmspropStep& op, Views in, Views out) {
  update_each(in, out, &op,
              []<class T>() -> LeafLoop { return WEFT_FOR_ACTIVE_ISA(rmsprop_loop<T>); });
}

}  // namespace weft::cpu
#endif
