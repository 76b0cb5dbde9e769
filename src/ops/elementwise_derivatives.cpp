// The elementwise table's derivative columns, as code.

#include <array>

#include "dispatch/record.h"
#include "ops/elementwise_op.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

constexpr bool is_name_letter(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// The tensors that a derivative's source text names.
constexpr Saves mentioned_in(std::string_view source) {
  Saves found;
  for (size_t i = 0; i < source.size(); ++i) {
    const bool stands_alone = (i == 0 || !is_name_letter(source[i - 1])) &&
                              (i + 1 == source.size() || !is_name_letter(source[i + 1]));
    if (!stands_alone) continue;
    const char letter = source[i];
    if (letter >= 'a' && letter <= 'c') found = found | Saves::input(letter - 'a');
    if (letter == 'y') found = found | Saves::output();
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

Tensor relu_backward(Tensor g, Tensor y) {
  return evaluate(Formula::relu_backward, std::move(g), std::move(y));
}

#define WEFT_DERIVATIVE(expression)                                             \
  Derivative {                                                                  \
    mentioned_in(#expression),                                                  \
        []([[maybe_unused]] Gradient g, const Variables& variables) -> Tensor { \
          [[maybe_unused]] const auto& [a, b, c, y, p, q] = variables;          \
          [[maybe_unused]] const Tensor constant;                               \
          return expression;                                                    \
        }                                                                       \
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

}  // namespace

Saves Elementwise::saves(int operand) const { return derivative_of(formula, operand).saves; }

void Elementwise::derive(Backward& backward) const {
  int last = info(formula).arity - 1;
  while (last > 0 && !backward.needs(last)) --last;

  for (int i = 0; i <= last; ++i) {
    if (!backward.needs(i)) continue;
    const auto& [saved, evaluate] = derivative_of(formula, i);
    const auto operand = [&](int k) {
      return (saved.inputs >> k & 1) != 0 ? backward.input(k) : Tensor();
    };
    const Variables variables{operand(0), operand(1),
                              operand(2), saved.outputs != 0 ? backward.output() : Tensor(),
                              p,          q};
    Gradient g(i == last ? std::move(backward.gradient()) : backward.gradient());
    backward.give(i, evaluate(std::move(g), variables));
  }
}

}  // namespace weft
