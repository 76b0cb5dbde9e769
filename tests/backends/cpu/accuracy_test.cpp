// Holds the vectorised maths against the C library's long double functions. docs/accuracy.md has
// the method, and how to print its table.

#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <numbers>

#include "harness/input.h"
#include "support/expect.h"

namespace weft::test {
namespace {

using Exact = long double;

constexpr double most_ulps = 4;

struct Function {
  const char* name;
  Tensor (*call)(const Tensor& a, const Tensor& b);
  Exact (*exact)(Exact a, Exact b);
  /// Errors count in the spacing at this value, where the result is smaller.
  Exact least_scale = 0;
};

void PrintTo(const Function& function, std::ostream* out) { *out << function.name; }

Exact exact_sigmoid(Exact x) { return 1 / (1 + std::exp(-x)); }
Exact exact_log1pexp(Exact x) { return x > 100 ? x : std::log1p(std::exp(x)); }

Exact exact_gelu_tanh(Exact x) {
  return x / 2 *
         (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<Exact>) * (x + 0.044715L * x * x * x)));
}

#define FUNCTION(name, call, exact, ...)                                              \
  Function {                                                                          \
    #name, [](const Tensor& a, [[maybe_unused]] const Tensor& b) { return call; },    \
        [](Exact a, [[maybe_unused]] Exact b) -> Exact { return exact; }, __VA_ARGS__ \
  }
#define UNARY(name) FUNCTION(name, name(a), std::name(a), 0)
#define BINARY(name) FUNCTION(name, name(a, b), std::name(a, b), 0)
#define ACTIVATION(name, exact) FUNCTION(name, name(a), exact, 1)

constexpr std::array functions = {
    UNARY(ceil),
    UNARY(floor),
    UNARY(trunc),
    FUNCTION(round, round(a), std::nearbyint(a), 0),
    FUNCTION(round_away, round(a, {.halves = Halves::away}), std::round(a), 0),
    FUNCTION(reciprocal, reciprocal(a), 1 / a, 0),
    UNARY(sqrt),
    FUNCTION(rsqrt, rsqrt(a), 1 / std::sqrt(a), 0),
    UNARY(exp),
    UNARY(exp2),
    UNARY(expm1),
    UNARY(log),
    UNARY(log2),
    UNARY(log10),
    UNARY(log1p),
    FUNCTION(log1pexp, log1pexp(a), exact_log1pexp(a), 0),
    UNARY(sin),
    UNARY(cos),
    UNARY(tan),
    UNARY(asin),
    UNARY(acos),
    UNARY(atan),
    UNARY(sinh),
    UNARY(cosh),
    UNARY(tanh),
    UNARY(asinh),
    UNARY(acosh),
    UNARY(atanh),
    FUNCTION(sigmoid, sigmoid(a), exact_sigmoid(a), 0),
    UNARY(erf),
    BINARY(pow),
    BINARY(atan2),
    BINARY(hypot),
    BINARY(fmod),
    ACTIVATION(elu, a > 0 ? a : std::expm1(a)),
    ACTIVATION(gelu, a / 2 * std::erfc(-a / std::numbers::sqrt2_v<Exact>)),
    FUNCTION(gelu_tanh, gelu(a, {.approximate = Approximation::tanh}), exact_gelu_tanh(a), 1),
    ACTIVATION(silu, exact_sigmoid(a) * a),
    ACTIVATION(mish, std::tanh(exact_log1pexp(a)) * a),
    ACTIVATION(softplus, a > 20 ? a : exact_log1pexp(a)),
    ACTIVATION(hardswish, std::clamp<Exact>(a + 3, 0, 6) * a / 6),
};

template <class T>
std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T edge : {T{0}, T{0.5}, std::nextafter(T{0.5}, T{0}), T{1}, T{1.5}, T{2}, T{2.5}, T{3},
                       1 / Limits::epsilon() - T{0.5}, 1 / Limits::epsilon() + 1,
                       Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {edge, -edge});
  }
  return values;
}

/// An argument from one of the places where a function is apt to go wrong.
template <class T>
T argument(uint64_t seed, uint64_t index) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const uint64_t choice = hashed(seed, 2 * index);
  const uint64_t bits = hashed(seed, 2 * index + 1);
  const Exact u = fraction(bits);
  const Exact v = fraction(choice);
  const Exact overflow = std::log(Exact{Limits::max()});
  const auto magnitude = [&]() -> Exact {
    switch (choice % 8) {
      case 0: return std::bit_cast<T>(static_cast<Bits>(bits));
      case 1: return u;
      case 2: return 4 * u;
      case 3: return 40 * u;
      case 4: return std::exp2(64 * u - 32);
      case 5: return 1 + (u - 0.5L) * std::exp2(-v * Limits::digits);
      case 6: return std::floor(std::exp2(24 * u)) * std::numbers::pi_v<Exact> / 2;
      default: return v < 0.5 ? 1.6L * overflow * u : overflow + 2 * u - 1;
    }
  };
  return static_cast<T>((choice & 8) != 0 ? -magnitude() : magnitude());
}

/// Infinite if a NaN, an infinity or the sign of a zero is wrong.
template <class T>
double ulps_between(T actual, Exact exact, Exact least_scale) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(exact) || std::isnan(actual)) {
    return std::isnan(exact) == std::isnan(actual) ? 0 : wrong;
  }
  if (std::signbit(actual) != std::signbit(exact)) return wrong;
  if (std::isinf(actual) || std::isinf(exact)) return actual == static_cast<T>(exact) ? 0 : wrong;
  const int exponent = std::ilogb(std::max({std::abs(exact), least_scale, Exact{Limits::min()}}));
  return static_cast<double>(std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent));
}

template <class T>
Tensor tensor_of(const std::vector<T>& values) {
  Tensor made = empty({std::ssize(values)}, {.dtype = dtype_of<T>});
  std::ranges::copy(values, made.data<T>());
  return made;
}

template <class T>
double worst_error(const Function& function, uint64_t samples) {
  std::vector<T> a;
  std::vector<T> b;
  for (const std::vector<T> edges = edge_values<T>(); const T first : edges) {
    a.insert(a.end(), edges.size(), first);
    b.insert(b.end(), edges.begin(), edges.end());
  }
  for (uint64_t i = 0; i < samples; ++i) {
    a.push_back(argument<T>(1, i));
    b.push_back(argument<T>(2, i));
  }

  const std::vector<T> results = function.call(tensor_of(a), tensor_of(b)).template to_vector<T>();
  double worst = 0;
  size_t at = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    const double error = ulps_between(results[i], function.exact(a[i], b[i]), function.least_scale);
    if (error > worst) {
      worst = error;
      at = i;
    }
  }
  EXPECT_LE(worst, most_ulps) << std::hexfloat << dtype_of<T> << " gives " << results[at] << " at "
                              << a[at] << ", " << b[at];
  return worst;
}

class Accuracy : public testing::TestWithParam<Function> {};

TEST_P(Accuracy, IsWithinFourUlps) {
  const char* const dense = secure_getenv("WEFT_ACCURACY_SAMPLES");
  const uint64_t samples = dense != nullptr ? std::stoull(dense) : 4000;
  const double in_float32 = worst_error<float>(GetParam(), samples);
  const double in_float64 = worst_error<double>(GetParam(), samples);
  if (dense != nullptr) {
    std::printf("| `%s` | %.2f | %.2f |\n", GetParam().name, in_float32, in_float64);
  }
}

INSTANTIATE_TEST_SUITE_P(Maths, Accuracy, testing::ValuesIn(functions),
                         testing::PrintToStringParamName());

TEST(Maths, SinesPeakAtExactlyOne) {
  for (const DType dtype : {float32, float64}) {
    const Tensor near = linspace(-1e-3, 1e-3, 20'001, {.dtype = dtype});
    EXPECT_EQ(amax(cos(near)).item<double>(), 1);
    EXPECT_EQ(amax(sin(near + std::numbers::pi / 2)).item<double>(), 1);
    EXPECT_EQ(cos(zeros({}, {.dtype = dtype})).item<double>(), 1);
  }
}

}  // namespace
}  // namespace weft::test
