#include "weft/ops/random.h"

#include <cmath>
#include <limits>

#include "core/random.h"
#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/creation.h"
#include "ops/write.h"

namespace weft {
namespace {

/// `parameters` are the kernel's attributes after its stream. The stream is taken last, so that a
/// rejected call leaves the generator as it was.
template <class Attributes>
Tensor draw(std::string_view op, const Shape& shape, DType dtype, const RandomOptions& options,
            auto... parameters) {
  const Layout layout = contiguous_layout(shape, dtype);
  return apply(Source<Attributes>{op,
                                  layout,
                                  options.device.value_or(default_device()),
                                  {next_stream(options.generator), parameters...}});
}

Tensor uniform(std::string_view op, const Shape& shape, double low, double high,
               const RandomOptions& options) {
  const DType dtype = options.dtype.value_or(float32);
  require_floating(op, "the tensor", dtype);
  if (!(low <= high) || !std::isfinite(high - low)) {
    fail<Error>("{}: cannot draw from [{}, {}); the bounds must be finite and in order", op, low,
                high);
  }
  for (const double value : {low, high, high - low}) require_representable(op, value, dtype);
  return as_leaf(draw<kernel::Uniform>(op, shape, dtype, options, low, high),
                 options.requires_grad);
}

Tensor normal(std::string_view op, const Shape& shape, double mean, double stddev,
              const RandomOptions& options) {
  const DType dtype = options.dtype.value_or(float32);
  require_floating(op, "the tensor", dtype);
  if (!(stddev >= 0)) fail<Error>("{}: the standard deviation {} is not 0 or more", op, stddev);
  return as_leaf(draw<kernel::Normal>(op, shape, dtype, options, mean, stddev),
                 options.requires_grad);
}

/// Throws unless `dtype` holds every integer from `lowest` to `highest`.
void require_exact(std::string_view op, int64_t lowest, int64_t highest, DType dtype) {
  const auto [least, most] = visit_dtype(dtype, []<class T>() -> std::pair<int64_t, int64_t> {
    if constexpr (std::is_integral_v<T>) {
      return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    } else {
      constexpr int64_t limit = int64_t{1} << significand_bits(dtype_of<T>);
      return {-limit, limit};
    }
  });
  if (lowest < least || highest > most) {
    fail<DTypeError>("{}: {} cannot hold every integer from {} to {}; use a wider dtype", op, dtype,
                     lowest, highest);
  }
}

RandomOptions like(const TensorImpl& model, const DrawOptions& options) {
  return {.generator = options.generator, .dtype = model.dtype, .device = model.device};
}

}  // namespace

Tensor rand(const Shape& shape, const RandomOptions& options) {
  return uniform("rand", shape, 0, 1, options);
}

Tensor randn(const Shape& shape, const RandomOptions& options) {
  return normal("randn", shape, 0, 1, options);
}

Tensor randint(int64_t high, const Shape& shape, const RandomOptions& options) {
  return randint(0, high, shape, options);
}

Tensor randint(int64_t low, int64_t high, const Shape& shape, const RandomOptions& options) {
  if (low >= high) fail<Error>("randint: there is no integer in [{}, {})", low, high);
  const DType dtype = options.dtype.value_or(int64);
  require_exact("randint", low, high - 1, dtype);
  return as_leaf(
      draw<kernel::RandomIntegers>("randint", shape, int64, options, low, high).to(dtype),
      options.requires_grad);
}

Tensor randperm(int64_t count, const RandomOptions& options) {
  if (count < 0) fail<ShapeError>("randperm: the count {} is negative", count);
  const DType dtype = options.dtype.value_or(int64);
  require_exact("randperm", 0, count - 1, dtype);
  return as_leaf(draw<kernel::Permutation>("randperm", count, int64, options).to(dtype),
                 options.requires_grad);
}

const Tensor& Tensor::uniform_(double low, double high, const DrawOptions& options) const& {
  const TensorImpl& self = impl(*this, "uniform_");
  return write("uniform_", *this, uniform("uniform_", self.shape, low, high, like(self, options)));
}

const Tensor& Tensor::normal_(double mean, double std, const DrawOptions& options) const& {
  const TensorImpl& self = impl(*this, "normal_");
  return write("normal_", *this, normal("normal_", self.shape, mean, std, like(self, options)));
}

}  // namespace weft
