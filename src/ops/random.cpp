#include "weft/ops/random.h"

#include <cmath>
#include <limits>

#include "core/random.h"
#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/conversion.h"
#include "ops/creation.h"
#include "ops/draws.h"
#include "ops/probabilities.h"
#include "ops/result_layout.h"
#include "ops/write.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

/// `parameters` are the kernel's attributes after its stream. The stream is taken last, so that a
/// rejected call leaves the generator as it was.
template <class Attributes>
Tensor draw(std::string_view op, const Shape& shape, DType dtype, const auto& options,
            auto... parameters) {
  const Layout layout = result_layout(op, shape, dtype);
  return apply(Source<Attributes>{op,
                                  layout,
                                  options.device.value_or(default_device()),
                                  {next_stream(options.generator), parameters...}});
}

Tensor uniform(std::string_view op, const Shape& shape, const RandOptions& options) {
  const DType dtype = options.dtype.value_or(float32);
  require_floating(op, "the tensor", dtype);
  const double low = options.low;
  const double high = options.high;
  if (!(low <= high) || !std::isfinite(high - low)) {
    fail<Error>("{}: cannot draw from [{}, {}); the bounds must be finite and in order", op, low,
                high);
  }
  for (const double value : {low, high, high - low}) require_representable(op, value, dtype);
  return draw<kernel::Uniform>(op, shape, dtype, options, low, high);
}

Tensor normal(std::string_view op, const Shape& shape, const RandnOptions& options) {
  const DType dtype = options.dtype.value_or(float32);
  require_floating(op, "the tensor", dtype);
  if (!(options.std >= 0)) {
    fail<Error>("{}: the standard deviation {} is not 0 or more", op, options.std);
  }
  return draw<kernel::Normal>(op, shape, dtype, options, options.mean, options.std);
}

/// The result of `distribution`, with what the options leave open taken from `model`.
template <class Options>
Tensor draw_like(std::string_view op, const Tensor& model, Options options,
                 Tensor (*distribution)(std::string_view, const Shape&, const Options&)) {
  const TensorImpl& like = impl(model, op);
  options.dtype = options.dtype.value_or(like.dtype);
  options.device = options.device.value_or(like.device);
  Tensor values = distribution(op, like.shape, options);
  if (const Layout wanted = dense_like(like, values.dtype()); !wanted.is_contiguous()) {
    values = apply(Copy{op, wanted}, std::move(values));
  }
  return as_leaf(std::move(values), options.requires_grad);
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

}  // namespace

Tensor unit_draws(std::string_view op, const TensorImpl& model, Generator* generator) {
  return uniform(
      op, model.shape,
      {.generator = generator, .dtype = compute_dtype(model.dtype), .device = model.device});
}

Tensor exponential_draws(std::string_view op, const TensorImpl& model, double rate,
                         Generator* generator) {
  // A draw of 0 moves to the middle of its step, so that the result has a logarithm.
  const double half_step = std::ldexp(0.5, -significand_bits(compute_dtype(model.dtype)));
  Tensor waits = log1p(-clamp(unit_draws(op, model, generator), half_step)) / -rate;
  constexpr double least_float16 = 0x1p-24;
  return model.dtype == float16 ? clamp(std::move(waits), least_float16) : waits;
}

Tensor Generator::get_state() const {
  const RandomStream position = position_of(*this);
  return tensor({static_cast<int64_t>(position.seed), static_cast<int64_t>(position.draw)},
                {.device = Device::cpu()});
}

void Generator::set_state(const Tensor& state) {
  if (const Layout& given = impl(state, "set_state"); given.dtype != int64 || given.shape != 2) {
    fail<Error>("set_state: got {} {}, but needs the int64 [2] that get_state() gives", given.dtype,
                given.shape);
  }
  const std::vector<int64_t> words = state.to_vector<int64_t>();
  seek(*this, {static_cast<uint64_t>(words[0]), static_cast<uint64_t>(words[1])});
}

Tensor rand(const Shape& shape, const RandOptions& options) {
  return as_leaf(uniform("rand", shape, options), options.requires_grad);
}

Tensor rand_like(const Tensor& model, const RandOptions& options) {
  return draw_like("rand_like", model, options, uniform);
}

Tensor randn(const Shape& shape, const RandnOptions& options) {
  return as_leaf(normal("randn", shape, options), options.requires_grad);
}

Tensor randn_like(const Tensor& model, const RandnOptions& options) {
  return draw_like("randn_like", model, options, normal);
}

Tensor randint(int64_t high, const Shape& shape, const RandintOptions& options) {
  return detail::random_integers(0, high, shape, options);
}

Tensor detail::random_integers(int64_t low, int64_t high, const Shape& shape,
                               const RandintOptions& options) {
  if (low >= high) fail<Error>("randint: there is no integer in [{}, {})", low, high);
  const DType dtype = options.dtype.value_or(int64);
  require_exact("randint", low, high - 1, dtype);
  return as_leaf(
      draw<kernel::RandomIntegers>("randint", shape, int64, options, low, high).to(dtype),
      options.requires_grad);
}

Tensor randperm(int64_t count, const RandintOptions& options) {
  if (count < 0) fail<ShapeError>("randperm: the count {} is negative", count);
  const DType dtype = options.dtype.value_or(int64);
  require_exact("randperm", 0, count - 1, dtype);
  return as_leaf(draw<kernel::Permutation>("randperm", count, int64, options).to(dtype),
                 options.requires_grad);
}

Tensor bernoulli(const Tensor& probabilities, const DrawOptions& options) {
  const TensorImpl& model = impl(probabilities, "bernoulli");
  require_floating("bernoulli", "probabilities", model.dtype);
  const Tensor p = probabilities.detach();
  if (const std::optional<double> stray = non_probability_in(p)) {
    fail<Error>("bernoulli: a probability is {}, but each must be from 0 to 1", *stray);
  }
  return (p > unit_draws("bernoulli", model, options.generator)).to(model.dtype);
}

const Tensor& Tensor::uniform_(double low, double high, const DrawOptions& options) const& {
  const TensorImpl& self = impl(*this, "uniform_");
  const RandOptions wanted{.generator = options.generator,
                           .dtype = self.dtype,
                           .device = self.device,
                           .low = low,
                           .high = high};
  return write("uniform_", *this, uniform("uniform_", self.shape, wanted));
}

const Tensor& Tensor::normal_(double mean, double std, const DrawOptions& options) const& {
  const TensorImpl& self = impl(*this, "normal_");
  const RandnOptions wanted{.generator = options.generator,
                            .dtype = self.dtype,
                            .device = self.device,
                            .mean = mean,
                            .std = std};
  return write("normal_", *this, normal("normal_", self.shape, wanted));
}

const Tensor& Tensor::exponential_(double lambd, const DrawOptions& options) const& {
  constexpr std::string_view op = "exponential_";
  const TensorImpl& self = impl(*this, op);
  require_floating(op, "the tensor", self.dtype);
  if (!(lambd > 0)) fail<Error>("{}: the rate {} is not positive", op, lambd);
  return write(op, *this, exponential_draws(op, self, lambd, options.generator));
}

}  // namespace weft
