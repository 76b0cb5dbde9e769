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

/// parameter, [velocity], gradient
template <class T>
HWY_FLATTEN void sgd_loop(std::byte* const* operands, int64_t count, const void* attributes) {
  using V = Lanes<T>;
  const auto op = *static_cast<const kernel::SgdStep*>(attributes);
  const bool has_velocity = op.momentum != 0;
  auto* const parameters = reinterpret_cast<T*>(operands[0]);
  auto* const velocities = reinterpret_cast<T*>(operands[1]);
  const auto* const gradients = reinterpret_cast<T*>(operands[has_velocity ? 2 : 1]);

  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    const V parameter = V::load(parameters + i, n);
    V step = V::load(gradients + i, n);
    if (op.weight_decay != 0) step = fma(parameter, op.weight_decay, step);
    if (has_velocity) {
      const V velocity =
          op.first ? step : fma(step, 1 - op.dampening, V::load(velocities + i, n) * op.momentum);
      velocity.store(velocities + i, n);
      step = op.nesterov ? fma(velocity, op.momentum, step) : velocity;
    }
    fma(step, -op.lr, parameter).store(parameters + i, n);
  });
}

/// parameter, first moment, second moment, gradient
template <class T>
HWY_FLATTEN void adam_loop(std::byte* const* operands, int64_t count, const void* attributes) {
  using V = Lanes<T>;
  const auto op = *static_cast<const kernel::AdamStep*>(attributes);
  const V step_size = op.lr / (1 - std::pow(op.beta1, op.step));
  const V unbias = 1 / std::sqrt(1 - std::pow(op.beta2, op.step));
  const V shrink = op.decoupled_decay ? 1 - op.lr * op.weight_decay : 1;
  const bool decays_gradient = !op.decoupled_decay && op.weight_decay != 0;
  auto* const parameters = reinterpret_cast<T*>(operands[0]);
  auto* const firsts = reinterpret_cast<T*>(operands[1]);
  auto* const seconds = reinterpret_cast<T*>(operands[2]);
  const auto* const gradients = reinterpret_cast<T*>(operands[3]);

  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    const V parameter = V::load(parameters + i, n);
    V g = V::load(gradients + i, n);
    if (decays_gradient) g = fma(parameter, op.weight_decay, g);
    V first = V::load(firsts + i, n);
    first = fma(g - first, 1 - op.beta1, first);
    const V second = fma(g * (1 - op.beta2), g, V::load(seconds + i, n) * op.beta2);
    first.store(firsts + i, n);
    second.store(seconds + i, n);
    (parameter * shrink - step_size * first / fma(sqrt(second), unbias, op.eps))
        .store(parameters + i, n);
  });
}

/// parameter, mean square, [velocity], [mean gradient], gradient
template <class T>
HWY_FLATTEN void rmsprop_loop(std::byte* const* operands, int64_t count, const void* attributes) {
  using V = Lanes<T>;
  const auto op = *static_cast<const kernel::RmspropStep*>(attributes);
  const auto next_operand = [&](bool present) {
    return present ? reinterpret_cast<T*>(*operands++) : nullptr;
  };
  T* const parameters = next_operand(true);
  T* const squares = next_operand(true);
  T* const velocities = next_operand(op.momentum != 0);
  T* const means = next_operand(op.centered);
  const T* const gradients = next_operand(true);

  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    const V parameter = V::load(parameters + i, n);
    V g = V::load(gradients + i, n);
    if (op.weight_decay != 0) g = fma(parameter, op.weight_decay, g);
    V square = fma(g * (1 - op.alpha), g, V::load(squares + i, n) * op.alpha);
    square.store(squares + i, n);
    if (means != nullptr) {
      V mean = V::load(means + i, n);
      mean = fma(g - mean, 1 - op.alpha, mean);
      mean.store(means + i, n);
      square = square - mean * mean;
    }
    V step = g / (sqrt(square) + op.eps);
    if (velocities != nullptr) {
      step = fma(V::load(velocities + i, n), op.momentum, step);
      step.store(velocities + i, n);
    }
    fma(step, -op.lr, parameter).store(parameters + i, n);
  });
}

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
