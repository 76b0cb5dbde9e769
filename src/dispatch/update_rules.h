// What each optimiser does to one element, for any back end's number type `N` whose elements are
// `T`. A back end includes this file as it does compound_functions.h.

/// A parameter's element, and then up to three of its state.
inline constexpr int most_updated = 4;
template <class N>
using Updated = std::array<N, most_updated>;

template <class T>
struct SgdRule {
  explicit SgdRule(const kernel::SgdStep& op)
      : lr(op.lr),
        momentum(op.momentum),
        undamped(1 - op.dampening),
        weight_decay(op.weight_decay),
        has_velocity(op.momentum != 0),
        nesterov(op.nesterov),
        first(op.first) {}

  [[nodiscard]] int updated_count() const { return has_velocity ? 2 : 1; }

  template <class N>
  WEFT_COMPOUND void operator()(Updated<N>& updated, N step) const {
    N& parameter = updated[0];
    N& velocity = updated[1];
    if (weight_decay != 0) step = fma(parameter, weight_decay, step);
    if (has_velocity) {
      velocity = first ? step : fma(step, undamped, velocity * momentum);
      step = nesterov ? fma(velocity, momentum, step) : velocity;
    }
    parameter = fma(step, -lr, parameter);
  }

  T lr, momentum, undamped, weight_decay;
  bool has_velocity, nesterov, first;
};

template <class T>
struct AdamRule {
  explicit AdamRule(const kernel::AdamStep& op)
      : step_size(op.lr / (1 - std::pow(op.beta1, op.step))),
        unbias(1 / std::sqrt(1 - std::pow(op.beta2, op.step))),
        shrink(op.decoupled_decay ? 1 - op.lr * op.weight_decay : 1),
        weight_decay(op.decoupled_decay ? 0 : op.weight_decay),
        first_rate(1 - op.beta1),
        second_rate(1 - op.beta2),
        beta2(op.beta2),
        eps(op.eps),
        amsgrad(op.amsgrad) {}

  [[nodiscard]] int updated_count() const { return amsgrad ? 4 : 3; }

  template <class N>
  WEFT_COMPOUND void operator()(Updated<N>& updated, N g) const {
    N& parameter = updated[0];
    N& first = updated[1];
    N& second = updated[2];
    if (weight_decay != 0) g = fma(parameter, weight_decay, g);
    first = fma(g - first, first_rate, first);
    second = fma(g * second_rate, g, second * beta2);
    N square = second;
    if (amsgrad) square = updated[3] = maximum(updated[3], second);
    parameter = parameter * shrink - first * step_size / fma(sqrt(square), unbias, eps);
  }

  T step_size, unbias, shrink, weight_decay, first_rate, second_rate, beta2, eps;
  bool amsgrad;
};

template <class T>
struct RmspropRule {
  explicit RmspropRule(const kernel::RmspropStep& op)
      : lr(op.lr),
        alpha(op.alpha),
        rate(1 - op.alpha),
        eps(op.eps),
        weight_decay(op.weight_decay),
        momentum(op.momentum),
        has_velocity(op.momentum != 0),
        centered(op.centered) {}

  [[nodiscard]] int updated_count() const { return 2 + has_velocity + centered; }

  template <class N>
  WEFT_COMPOUND void operator()(Updated<N>& updated, N g) const {
    N& parameter = updated[0];
    if (weight_decay != 0) g = fma(parameter, weight_decay, g);
    N square = updated[1] = fma(g * rate, g, updated[1] * alpha);
    if (centered) {
      // It is the last of the state, after the velocity if there is one.
      N mean = has_velocity ? updated[3] : updated[2];
      mean = updated[3] = fma(g - mean, rate, mean);
      if (!has_velocity) updated[2] = mean;
      square = square - mean * mean;
    }
    N step = g / (sqrt(square) + eps);
    if (has_velocity) step = updated[2] = fma(updated[2], momentum, step);
    parameter = fma(step, -lr, parameter);
  }

  T lr, alpha, rate, eps, weight_decay, momentum;
  bool has_velocity, centered;
};
