// The elementwise table's derivative columns, as code.

#include <array>

#include "dispatch/record.h"
#include "ops/elementwise_op.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

constexpr bool is_name_letter(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// How often a derivative's source text names a variable.
constexpr int mentions(std::string_view source, char variable) {
  int found = 0;
  for (size_t i = 0; i < source.size(); ++i) {
    if (source[i] == variable && (i == 0 || !is_name_letter(source[i - 1])) &&
        (i + 1 == source.size() || !is_name_letter(source[i + 1]))) {
      ++found;
    }
  }
  return found;
}

constexpr Saves tensors_in(std::string_view source) {
  Saves found = mentions(source, 'y') > 0 ? Saves::output() : Saves{};
  for (int i = 0; i < 3; ++i) {
    if (mentions(source, "abc"[i]) > 0) found = found | Saves::input(i);
  }
  return found;
}

/// The gradient, as a derivative sees it. Its one use hands the tensor on, so that the op it goes
/// to can write into it.
class Gradient {
 public:
  explicit Gradient(Tensor tensor) : tensor_(std::move(tensor)) {}
  operator Tensor() { return std::move(tensor_); }
  operator Operand() { return std::move(tensor_); }

 private:
  Tensor tensor_;
};

/// The other names that a derivative is written in.
struct Variables {
  Tensor a, b, c, y;
  Scalar p, q;
};

struct Derivative {
  Saves saves;
  Tensor (*evaluate)(Gradient g, const Variables& variables) = nullptr;
};

/// A fused derivative, as a function.
struct BackwardRow {
  Tensor operator()(Tensor g, Tensor x, Scalar p = 0, Scalar q = 0) const {
    return evaluate({formula, p, q}, std::move(g), std::move(x));
  }
  Tensor operator()(Tensor g, Tensor x, Tensor other) const {
    return evaluate(formula, std::move(g), std::move(x), std::move(other));
  }

  Formula formula;
};

#define WEFT_ROW(name, ...) constexpr BackwardRow name{Formula::name};
WEFT_BACKWARD_ROWS(WEFT_ROW)
#undef WEFT_ROW

/// The share of `g` that each of two operands gets, where they tie.
Tensor halved(Tensor tied, const Tensor& g) { return where(std::move(tied), g / 2, g); }

/// Zero at the origin, where an angle has no slope.
Tensor inverse_square_length(const Tensor& a, const Tensor& b) {
  const Tensor squares = a * a + b * b;
  return where(squares == 0, 0, reciprocal(squares));
}

// Second derivatives of activations.

Tensor gelu_curvature(const Tensor& x) { return (2 - x * x) * exp(-0.5 * x * x) * normal_peak; }

/// Of `x * sigmoid(gate)`, given the gate's own first and second derivatives.
Tensor gated_curvature(const Tensor& x, const Tensor& gate, const Operand& slope,
                       const Operand& curvature) {
  const Tensor s = sigmoid(gate);
  const Tensor spread = s * (1 - s);
  return spread * slope * (2 + x * (1 - 2 * s) * slope) + spread * x * curvature;
}

Tensor gelu_tanh_curvature(const Tensor& x) {
  return gated_curvature(x, x * (gelu_linear + gelu_cubic * x * x),
                         gelu_linear + 3 * gelu_cubic * x * x, 6 * gelu_cubic * x);
}

Tensor mish_curvature(const Tensor& x) {
  const Tensor s = sigmoid(x);
  const Tensor t = tanh(log1pexp(x));
  return s * (1 - t * t) * (2 + x * (1 - s - 2 * s * t));
}

#define WEFT_DERIVATIVE(expression)                                              \
  Derivative {                                                                   \
    tensors_in(#expression),                                                     \
        []([[maybe_unused]] Gradient g, const Variables& variables) -> Tensor {  \
          static_assert(mentions(#expression, 'g') <= 1, "using g consumes it"); \
          [[maybe_unused]] const auto& [a, b, c, y, p, q] = variables;           \
          [[maybe_unused]] const Tensor constant;                                \
          return expression;                                                     \
        }                                                                        \
  }
#define WEFT_DERIVATIVES_1(da) WEFT_DERIVATIVE(da)
#define WEFT_DERIVATIVES_2(da, db) WEFT_DERIVATIVE(da), WEFT_DERIVATIVE(db)
#define WEFT_DERIVATIVES_3(da, db, dc) WEFT_DERIVATIVES_2(da, db), WEFT_DERIVATIVE(dc)
#define WEFT_ROW(name, arity, domain, formula, ...) \
  std::array<Derivative, 3>{WEFT_DERIVATIVES_##arity(__VA_ARGS__)},

constexpr std::array derivatives = {WEFT_ELEMENTWISE_TABLE(WEFT_ROW)};

const Derivative& derivative_of(Formula formula, int operand) {
  return derivatives[static_cast<size_t>(formula)][operand];
}

/// A saved operand in the op's own dtype, so that a part such as `log(a)` is as precise as the
/// rest.
Tensor as_variable(const Elementwise& op, Tensor operand) {
  if (is_arithmetic(op.formula) || op.formula == Formula::where) return operand;
  // A number would lose its dtype again on meeting another number.
  return (impl(operand).is_number ? operand.clone() : operand).to(op.common);
}

}  // namespace

Saves Elementwise::saves(int operand) const { return derivative_of(formula, operand).saves; }

void Elementwise::derive(Backward& backward) const {
  int last = info(formula).arity - 1;
  while (last > 0 && !backward.needs(last)) --last;

  for (int i = 0; i <= last; ++i) {
    if (!backward.needs(i)) continue;
    const auto& [saved, evaluate] = derivative_of(formula, i);
    const auto operand = [&](int k) {
      return (saved.inputs >> k & 1) != 0 ? as_variable(*this, backward.input(k)) : Tensor();
    };
    const Variables variables{operand(0), operand(1),
                              operand(2), saved.outputs != 0 ? backward.output() : Tensor(),
                              p,          q};
    Gradient g(i == last ? std::move(backward.gradient()) : backward.gradient());
    backward.give(i, evaluate(std::move(g), variables));
  }
}

}  // namespace weft
