// clamp and hardtanh. Bounds that are numbers travel as a row's parameters.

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

Tensor clamp_to_numbers(Tensor x, const Tensor& min, const Tensor& max) {
  const DType dtype = result_type(std::array{x, min.defined() ? min : x, max.defined() ? max : x});
  if (x.dtype() != dtype) x = x.to(dtype);
  const auto bound = [&](const Tensor& number) {
    return fitting("clamp", value_of(number), dtype);
  };
  if (!max.defined()) return evaluate({"clamp", Formula::at_least, bound(min)}, std::move(x));
  if (!min.defined()) return evaluate({"clamp", Formula::at_most, bound(max)}, std::move(x));
  return evaluate({"clamp", Formula::between, bound(min), bound(max)}, std::move(x));
}

}  // namespace

Tensor clamp(Tensor x, std::optional<Operand> min, std::optional<Operand> max) {
  static_cast<void>(impl(x, "clamp"));
  Tensor low = min ? unwrap(std::move(*min)) : Tensor();
  Tensor high = max ? unwrap(std::move(*max)) : Tensor();
  if (!low.defined() && !high.defined()) fail<Error>("clamp: got no bound; give min, max or both");

  const auto is_tensor = [](const Tensor& bound) {
    return bound.defined() && !impl(bound).is_number;
  };
  if (!is_tensor(low) && !is_tensor(high)) return clamp_to_numbers(std::move(x), low, high);
  if (!high.defined()) return evaluate({"clamp", Formula::maximum}, std::move(low), std::move(x));
  if (!low.defined()) return evaluate({"clamp", Formula::minimum}, std::move(high), std::move(x));
  return evaluate(Formula::clamp, std::move(x), std::move(low), std::move(high));
}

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
