#include "weft/nn/init.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/parallel.h"
#include "core/tensor_impl.h"
#include "ops/checks.h"
#include "ops/temporaries.h"
#include "ops/write.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/matmul.h"
#include "weft/ops/random.h"
#include "weft/ops/reduction.h"

namespace weft::nn::init {
namespace {

Tensor overwritten(std::string_view op, const Tensor& x, const Tensor& values) {
  const NoGrad no_grad;
  return write(op, named(op, x), values.to(x.device(), x.dtype()));
}

struct Fans {
  double in;
  double out;
};

Fans fans_of(std::string_view op, const Tensor& x) {
  const Layout& weight = impl(x, op);
  require_floating(op, "x", weight.dtype);
  if (weight.rank() < 2) {
    fail<ShapeError>("{}: x is {}, but must be a weight [out, in, ...]", op, weight.shape);
  }
  if (weight.numel() == 0) return {1, 1};
  const auto count = static_cast<double>(weight.numel());
  return {count / static_cast<double>(weight.shape[0]),
          count / static_cast<double>(weight.shape[1])};
}

double xavier_deviation(std::string_view op, const Tensor& x, const GainOptions& options) {
  const Fans fans = fans_of(op, x);
  return options.gain * std::sqrt(2 / (fans.in + fans.out));
}

double kaiming_deviation(std::string_view op, const Tensor& x, const KaimingOptions& options) {
  const Fans fans = fans_of(op, x);
  return calculate_gain(options.nonlinearity, options.a) /
         std::sqrt(options.mode == FanMode::fan_in ? fans.in : fans.out);
}

Tensor uniform_with_deviation(Tensor x, double deviation, Generator* generator) {
  const double bound = std::numbers::sqrt3 * deviation;
  return uniform_(std::move(x), {.a = -bound, .b = bound, .generator = generator});
}

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// The inverse of `normal_cdf`, by Newton's method on its logarithm. That is concave, so the steps
/// close in from a start below the answer.
double normal_quantile(double p) {
  if (p > 0.5) return -normal_quantile(1 - p);
  const double wanted = std::log(std::max(p, 1e-300));
  double z = -std::sqrt(-2 * wanted);
  for (double step = 1; step > 1e-8; z += step) {
    const double below = normal_cdf(z);
    const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    step = (wanted - std::log(below)) * below / density;
  }
  return z;
}

/// Makes the rows the Q of a QR factorisation whose R has a positive diagonal, so that normal draws
/// give a uniformly random Q. This is Gram-Schmidt by halves, which is nearly all matrix products.
void orthonormalize_rows(const Tensor& rows) {
  const int64_t half = rows.size(0) / 2;
  if (half == 0) {
    rows.div_(norm(rows));
    return;
  }
  const Tensor done = rows.narrow(0, 0, half);
  const Tensor rest = rows.narrow(0, half, rows.size(0) - half);
  orthonormalize_rows(done);
  // The second pass takes out what rounding left from the first.
  for (int pass = 0; pass < 2; ++pass) rest.sub_(matmul(linear(rest, done), done));
  orthonormalize_rows(rest);
}

}  // namespace

Tensor constant_(Tensor x, Scalar value) {
  const NoGrad no_grad;
  return std::move(x).fill_(value);
}

Tensor zeros_(Tensor x) { return constant_(std::move(x), 0); }
Tensor ones_(Tensor x) { return constant_(std::move(x), 1); }

Tensor eye_(Tensor x) {
  const Shape shape = impl(x, "eye_").shape;
  if (shape.size() != 2) fail<ShapeError>("eye_: x is {}, but must be a matrix", shape);
  return overwritten("eye_", x, eye(shape[0], shape[1], {.device = x.device()}));
}

Tensor uniform_(Tensor x, const UniformOptions& options) {
  const NoGrad no_grad;
  return std::move(x).uniform_(options.a, options.b, {.generator = options.generator});
}

Tensor uniform_(Tensor x, double a, double b) { return uniform_(std::move(x), {.a = a, .b = b}); }

Tensor normal_(Tensor x, const NormalOptions& options) {
  const NoGrad no_grad;
  return std::move(x).normal_(options.mean, options.std, {.generator = options.generator});
}

Tensor normal_(Tensor x, double mean, double std) {
  return normal_(std::move(x), {.mean = mean, .std = std});
}

Tensor trunc_normal_(Tensor x, const TruncNormalOptions& options) {
  require_floating("trunc_normal_", "x", impl(x, "trunc_normal_").dtype);
  // Bounds above the mean are mirrored, since only the lower tail's probabilities are accurate.
  const double scale = options.a > options.mean ? -options.std : options.std;
  const double first = normal_cdf((options.a - options.mean) / scale);
  const double last = normal_cdf((options.b - options.mean) / scale);
  if (!(options.std > 0 && options.a < options.b && first != last && std::isfinite(first + last))) {
    fail<Error>("trunc_normal_: no draws with mean {} and std {} lie from {} to {}", options.mean,
                options.std, options.a, options.b);
  }
  if (x.device().is_meta()) return x;
  // The usual bounds, 2 with a small `std`, are so far out that no draw could pass them.
  if (first < 1e-30 && last == 1) {
    return normal_(std::move(x),
                   {.mean = options.mean, .std = options.std, .generator = options.generator});
  }
  Tensor draws =
      rand(x.shape(), {.generator = options.generator, .dtype = float64, .device = Device::cpu()});
  const std::span<double> values = draws.span<double>();
  parallel_for(std::ssize(values), 1024, [&](int64_t begin, int64_t end) {
    for (double& value : values.subspan(begin, end - begin)) {
      value = std::clamp(options.mean + scale * normal_quantile(std::lerp(first, last, value)),
                         options.a, options.b);
    }
  });
  return overwritten("trunc_normal_", x, draws);
}

double calculate_gain(Nonlinearity nonlinearity, std::optional<double> param) {
  const double slope = param.value_or(0.01);
  switch (nonlinearity) {
    case Nonlinearity::tanh: return 5.0 / 3;
    case Nonlinearity::relu: return std::numbers::sqrt2;
    case Nonlinearity::leaky_relu: return std::sqrt(2 / (1 + slope * slope));
    case Nonlinearity::selu: return 0.75;
    default: return 1;
  }
}

Tensor xavier_uniform_(Tensor x, const GainOptions& options) {
  const double deviation = xavier_deviation("xavier_uniform_", x, options);
  return uniform_with_deviation(std::move(x), deviation, options.generator);
}

Tensor xavier_normal_(Tensor x, const GainOptions& options) {
  const double deviation = xavier_deviation("xavier_normal_", x, options);
  return normal_(std::move(x), {.std = deviation, .generator = options.generator});
}

Tensor kaiming_uniform_(Tensor x, const KaimingOptions& options) {
  const double deviation = kaiming_deviation("kaiming_uniform_", x, options);
  return uniform_with_deviation(std::move(x), deviation, options.generator);
}

Tensor kaiming_normal_(Tensor x, const KaimingOptions& options) {
  const double deviation = kaiming_deviation("kaiming_normal_", x, options);
  return normal_(std::move(x), {.std = deviation, .generator = options.generator});
}

Tensor orthogonal_(Tensor x, const GainOptions& options) {
  const auto columns = static_cast<int64_t>(fans_of("orthogonal_", x).in);
  if (x.numel() == 0 || x.device().is_meta()) return x;
  const int64_t rows = x.size(0);
  const Tensor q =
      randn({std::min(rows, columns), std::max(rows, columns)},
            {.generator = options.generator, .dtype = float64, .device = Device::cpu()});
  orthonormalize_rows(q);
  return overwritten("orthogonal_", x,
                     ((rows > columns ? q.transpose(0, 1) : q) * options.gain).reshape(x.shape()));
}

}  // namespace weft::nn::init
