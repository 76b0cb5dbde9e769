// clamp, clamp_ and hardtanh. Bounds that are numbers travel as a row's parameters.

#include <algorithm>
#include <array>

#include "core/convert.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "ops/elementwise_op.h"
#include "ops/promotion.h"
#include "weft/ops/activation.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

/// `bound`, unless it would wrap around in a tensor of integers.
Scalar fitting(std::string_view op, Scalar bound, DType dtype) {
  if (!is_integer(dtype)) return bound;
  const auto whole = convert<int64_t>(bound);
  const bool fits =
      visit_dtype(dtype, [&]<class T>() { return convert<int64_t>(convert<T>(whole)) == whole; });
  if (!fits) {
    fail<Error>("{}: the bound {} is outside the range of {}; convert x with to()", op,
                bound.to<double>(), dtype);
  }
  return whole;
}

Scalar value_of(const Tensor& number) {
  if (number.dtype() == float64) return number.item<double>();
  return number.item<int64_t>();
}

/// The row that keeps `x` within its bounds, with its operands.
class Clamping {
 public:
  Clamping(std::string_view op, Tensor x, std::optional<Operand>& min, std::optional<Operand>& max)
      : row_(op, Formula::clamp) {
    static_cast<void>(impl(x, op));
    Tensor low = min ? unwrap(std::move(*min)) : Tensor();
    Tensor high = max ? unwrap(std::move(*max)) : Tensor();
    if (!low.defined() && !high.defined())
      fail<Error>("{}: got no bound; give min, max or both", op);

    if (!is_tensor(low) && !is_tensor(high)) {
      use_numbers(std::move(x), low, high);
    } else if (low.defined() && high.defined()) {
      operands_ = {std::move(x), std::move(low), std::move(high)};
    } else {
      row_.formula = low.defined() ? Formula::maximum : Formula::minimum;
      operands_ = {low.defined() ? std::move(low) : std::move(high), std::move(x)};
    }
  }

  [[nodiscard]] Tensor result() { return evaluate_all(std::move(row_), operands()); }
  const Tensor& write_to(const Tensor& x) { return evaluate_into(x, std::move(row_), operands()); }

 private:
  static bool is_tensor(const Tensor& bound) { return bound.defined() && !impl(bound).is_number; }

  void use_numbers(Tensor x, const Tensor& min, const Tensor& max) {
    const DType dtype =
        result_type(std::array{x, min.defined() ? min : x, max.defined() ? max : x});
    const std::string_view op = row_.name;
    const auto bound = [&](const Tensor& number) { return fitting(op, value_of(number), dtype); };
    operands_[0] = x.dtype() == dtype ? std::move(x) : x.to(dtype);
    if (min.defined() && max.defined()) {
      row_ = {op, Formula::between, bound(min), bound(max)};
    } else if (min.defined()) {
      row_ = {op, Formula::at_least, bound(min)};
    } else {
      row_ = {op, Formula::at_most, bound(max)};
    }
  }

  std::span<Tensor> operands() {
    return {operands_.begin(), std::ranges::find(operands_, false, &Tensor::defined)};
  }

  Elementwise row_;
  std::array<Tensor, 3> operands_;
};

}  // namespace

Tensor clamp(Tensor x, std::optional<Operand> min, std::optional<Operand> max) {
  return Clamping("clamp", std::move(x), min, max).result();
}

const Tensor& Tensor::clamp_(std::optional<Operand> min, std::optional<Operand> max) const& {
  return Clamping("clamp_", *this, min, max).write_to(*this);
}

const Tensor& Tensor::clamp_(Operand min) const& { return clamp_(std::move(min), {}); }

Tensor hardtanh(Tensor x, Scalar min_val, Scalar max_val) {
  const DType dtype = impl(x, "hardtanh").dtype;
  if (min_val.to<double>() > max_val.to<double>()) {
    fail<Error>("hardtanh: min_val is {}, but must not be above max_val, which is {}",
                min_val.to<double>(), max_val.to<double>());
  }
  return evaluate({"hardtanh", Formula::between, fitting("hardtanh", min_val, dtype),
                   fitting("hardtanh", max_val, dtype)},
                  std::move(x));
}

}  // namespace weft
