#include "weft/ops/creation.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/convert.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/creation.h"
#include "ops/result_layout.h"
#include "ops/temporaries.h"
#include "weft/core/borrow.h"

namespace weft {
namespace {

Device device_in(const TensorOptions& options) { return options.device.value_or(default_device()); }

Tensor filled(std::string_view op, const Layout& layout, Device device, Scalar value) {
  require_representable(op, value, layout.dtype);
  return apply(Source<kernel::Fill>{op, layout, device, {value}});
}

Tensor filled(std::string_view op, const Shape& shape, Scalar value, DType otherwise,
              const TensorOptions& options) {
  return as_leaf(filled(op, result_layout(op, shape, options.dtype.value_or(otherwise)),
                        device_in(options), value),
                 options.requires_grad);
}

Tensor filled_like(std::string_view op, const Tensor& model, Scalar value,
                   const TensorOptions& options) {
  const TensorImpl& like = impl(model, op);
  return as_leaf(filled(op, dense_like(like, options.dtype.value_or(like.dtype)),
                        options.device.value_or(like.device), value),
                 options.requires_grad);
}

/// The shape that nested braces have if they are not ragged.
Shape shape_of(const detail::Nested& values) {
  Shape shape;
  for (const detail::Nested* level = &values; !level->number; level = level->items.data()) {
    shape.push_back(std::ssize(level->items));
    if (level->items.empty()) break;
  }
  return shape;
}

void flatten_into(std::vector<Scalar>& numbers, const detail::Nested& values, const Shape& shape,
                  int dim) {
  const bool fits = dim == shape.size()
                        ? values.number.has_value()
                        : !values.number.has_value() && std::ssize(values.items) == shape[dim];
  if (!fits) {
    fail<ShapeError>(
        "tensor: the braces are ragged: the first entries give shape {}, but a later one differs "
        "at depth {}",
        shape, dim);
  }
  if (values.number) numbers.push_back(*values.number);
  for (const detail::Nested& item : values.items) flatten_into(numbers, item, shape, dim + 1);
}

int64_t count_steps(Scalar start, Scalar end, Scalar step, bool integral) {
  const auto first = start.to<double>();
  const auto last = end.to<double>();
  const double steps = (last - first) / step.to<double>();
  if (!(steps >= 0 && steps < 0x1p62)) {
    fail<Error>("arange: cannot get from {} to {} in steps of {}", first, last, step.to<double>());
  }
  if (!integral) return static_cast<int64_t>(std::ceil(steps));

  // Unsigned, since the distance between two int64 values may not fit in one.
  const bool rising = step.to<int64_t>() > 0;
  if (rising ? end.to<int64_t>() <= start.to<int64_t>()
             : end.to<int64_t>() >= start.to<int64_t>()) {
    return 0;
  }
  const auto directed = [&](uint64_t value) { return rising ? value : -value; };
  const uint64_t distance = directed(end.to<uint64_t>() - start.to<uint64_t>());
  return static_cast<int64_t>((distance - 1) / directed(step.to<uint64_t>()) + 1);
}

template <class Options>
Tensor spaced(std::string_view op, kernel::Linspace points, int64_t steps, const Options& options) {
  if (steps < 0) fail<ShapeError>("{}: the count of steps, {}, is negative", op, steps);
  const Layout layout = result_layout(op, steps, options.dtype.value_or(float32));
  if (layout.dtype == bool_) fail<DTypeError>("{}: cannot count in bool; use another dtype", op);
  if (is_integer(layout.dtype)) {
    // As in PyTorch, the ends lose their fractions first, unless there is only the start.
    for (double* const end : {&points.start, &points.end}) {
      require_representable(op, *end, layout.dtype);
      if (steps > 1) *end = std::trunc(*end);
    }
  }
  const Device device = options.device.value_or(default_device());
  return as_leaf(apply(Source<kernel::Linspace>{op, layout, device, points}),
                 options.requires_grad);
}

}  // namespace

void require_representable(std::string_view op, Scalar value, DType dtype) {
  const auto real = value.to<double>();
  const bool fits = visit_dtype(dtype, [&]<class T>() {
    if constexpr (std::is_same_v<T, bool>) {
      return true;
    } else if constexpr (std::is_integral_v<T>) {
      constexpr int64_t highest = std::numeric_limits<T>::max();
      if (value.dtype() == float64) {
        return real >= static_cast<double>(std::numeric_limits<T>::min()) &&
               real < static_cast<double>(highest) + 1;
      }
      // As in PyTorch, uint8 takes a negative integer and wraps it.
      constexpr int64_t lowest = std::is_signed_v<T> ? -highest - 1 : -highest;
      return value.to<int64_t>() >= lowest && value.to<int64_t>() <= highest;
    } else {
      return !std::isfinite(real) || std::isfinite(convert<double>(convert<T>(real)));
    }
  });
  if (!fits) fail<DTypeError>("{}: {} does not fit in {}; use a wider dtype", op, real, dtype);
}

Tensor zeros_in(const Layout& layout, Device device) { return filled("zeros", layout, device, 0); }

void detail::require_count(const Shape& shape, size_t count) {
  const int64_t needed = result_layout("tensor", shape, uint8).numel();
  if (static_cast<size_t>(needed) != count) {
    fail<ShapeError>("tensor: shape {} needs {} values, but got {}", shape, needed, count);
  }
}

void detail::fail_index_count(const Shape& shape) {
  fail<ShapeError>("generate: shape {} needs a function of {} indices, one for each dimension",
                   shape, shape.size());
}

Tensor detail::deliver(const Tensor& host, const TensorOptions& options) {
  Tensor result = host.to(device_in(options), options.dtype.value_or(host.dtype()));
  return as_leaf(as_new_result(std::move(result)), options.requires_grad);
}

Tensor detail::copy_of(const void* values, size_t count, DType dtype, const Shape& shape,
                       const TensorOptions& options) {
  require_count(shape, count);
  const Tensor host = allocate(contiguous_layout(shape, dtype), Device::cpu());
  if (count > 0) std::memcpy(impl(host).data, values, impl(host).storage->bytes());
  return deliver(host, options);
}

Tensor detail::adopt(void* values, DType dtype, const Shape& shape, std::shared_ptr<void> owner,
                     const TensorOptions& options) {
  return deliver(borrow(values, dtype, shape, {.deleter = [kept = std::move(owner)] {}}), options);
}

Tensor tensor(const detail::Nested& values, const TensorOptions& options) {
  const Shape shape = shape_of(values);
  std::vector<Scalar> numbers;
  flatten_into(numbers, values, shape, 0);

  Category kind = numbers.empty() ? Category::floating : Category::boolean;
  for (const Scalar& number : numbers) kind = std::max(kind, category(number.dtype()));
  const DType dtype = options.dtype.value_or(default_dtype(kind));

  const Tensor host = allocate(contiguous_layout(shape, dtype), Device::cpu());
  visit_dtype(dtype, [&]<class T>() {
    std::ranges::transform(numbers, impl(host).as<T>(), [&](Scalar number) {
      if (is_integer(dtype)) require_representable("tensor", number, dtype);
      return convert<T>(number);
    });
  });
  return detail::deliver(host, options);
}

Tensor empty(const Shape& shape, const TensorOptions& options) {
  return as_leaf(
      allocate(result_layout("empty", shape, options.dtype.value_or(float32)), device_in(options)),
      options.requires_grad);
}

Tensor zeros(const Shape& shape, const TensorOptions& options) {
  return filled("zeros", shape, 0, float32, options);
}

Tensor ones(const Shape& shape, const TensorOptions& options) {
  return filled("ones", shape, 1, float32, options);
}

Tensor full(const Shape& shape, Scalar value, const TensorOptions& options) {
  return filled("full", shape, value, default_dtype(category(value.dtype())), options);
}

Tensor empty_like(const Tensor& model, const TensorOptions& options) {
  const TensorImpl& like = impl(model, "empty_like");
  return as_leaf(allocate(dense_like(like, options.dtype.value_or(like.dtype)),
                          options.device.value_or(like.device)),
                 options.requires_grad);
}

Tensor zeros_like(const Tensor& model, const TensorOptions& options) {
  return filled_like("zeros_like", model, 0, options);
}

Tensor ones_like(const Tensor& model, const TensorOptions& options) {
  return filled_like("ones_like", model, 1, options);
}

Tensor full_like(const Tensor& model, Scalar value, const TensorOptions& options) {
  return filled_like("full_like", model, value, options);
}

Tensor arange(Scalar end, const TensorOptions& options) { return arange(0, end, 1, options); }

Tensor arange(Scalar start, Scalar end, const TensorOptions& options) {
  return arange(start, end, 1, options);
}

Tensor arange(Scalar start, Scalar end, Scalar step, const TensorOptions& options) {
  const bool integral =
      start.dtype() != float64 && end.dtype() != float64 && step.dtype() != float64;
  const Layout layout = result_layout("arange", count_steps(start, end, step, integral),
                                      options.dtype.value_or(integral ? int64 : float32));
  if (layout.dtype == bool_) fail<DTypeError>("arange: cannot count in bool; use an integer dtype");
  for (const double value : {start.to<double>(), step.to<double>()}) {
    if (is_integer(layout.dtype) && value != std::trunc(value)) {
      fail<DTypeError>("arange: cannot count in {} with a start or step of {}; use a real dtype",
                       layout.dtype, value);
    }
  }
  return as_leaf(apply(Source<kernel::Arange>{"arange", layout, device_in(options), {start, step}}),
                 options.requires_grad);
}

Tensor linspace(double start, double end, int64_t steps, const LinspaceOptions& options) {
  const int64_t intervals = options.endpoint && steps > 0 ? steps - 1 : steps;
  return spaced("linspace", {start, end, intervals, {}}, steps, options);
}

Tensor logspace(double start, double end, int64_t steps, const LogspaceOptions& options) {
  return spaced("logspace", {start, end, steps > 0 ? steps - 1 : 0, options.base}, steps, options);
}

Operand::Operand(Scalar number) : tensor_(allocate(Layout{{}, {}, number.dtype()}, Device::cpu())) {
  TensorImpl& host = impl(tensor_);
  host.is_number = true;
  visit_dtype(host.dtype, [&]<class T>() { *host.as<T>() = convert<T>(number); });
}

}  // namespace weft
