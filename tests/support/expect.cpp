#include "support/expect.h"

#include <cmath>
#include <exception>
#include <vector>

namespace weft::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

template <class T>
AssertionResult compare_as(const Tensor& actual, const Tensor& expected, const auto& match) {
  const std::vector<T> got = actual.to_vector<T>();
  const std::vector<T> wanted = expected.to_vector<T>();
  for (size_t i = 0; i < got.size(); ++i) {
    if (match(got[i], wanted[i])) continue;
    return AssertionFailure() << "element " << i << " of " << actual.dtype() << actual.shape()
                              << " is " << got[i] << ", expected " << wanted[i];
  }
  return AssertionSuccess();
}

AssertionResult compare(const Tensor& actual, const Tensor& expected, const auto& reals_match) {
  if (!actual.defined()) return AssertionFailure() << "the tensor is undefined";
  if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype()) {
    return AssertionFailure() << "got " << actual.dtype() << actual.shape() << ", expected "
                              << expected.dtype() << expected.shape();
  }
  if (is_floating_point(actual.dtype())) return compare_as<double>(actual, expected, reals_match);
  return compare_as<int64_t>(actual, expected, [](int64_t a, int64_t b) { return a == b; });
}

}  // namespace

bool Tolerance::allows(double actual, double expected) const {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= absolute + relative * std::abs(expected);
}

Tolerance tolerance_of(DType dtype) {
  switch (dtype) {
    case float16: return {2e-3, 1e-4};
    case bfloat16: return {1.6e-2, 1e-4};
    case float32: return {2e-6, 1e-6};
    case float64: return {1e-13, 1e-13};
    default: return {};
  }
}

AssertionResult close(const Tensor& actual, const Tensor& expected,
                      std::optional<Tolerance> tolerance) {
  const Tolerance limit = tolerance.value_or(tolerance_of(expected.dtype()));
  return compare(actual, expected, [&](double a, double b) { return limit.allows(a, b); });
}

AssertionResult identical(const Tensor& actual, const Tensor& expected) {
  return compare(actual, expected, [](double a, double b) {
    return a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
  });
}

AssertionResult fails(FunctionRef<void()> statement, const std::type_info& error,
                      std::initializer_list<std::string_view> phrases) {
  try {
    statement();
  } catch (const std::exception& thrown) {
    const std::string_view message = thrown.what();
    if (typeid(thrown) != error) {
      return AssertionFailure() << "threw " << typeid(thrown).name() << ": " << message;
    }
    for (const std::string_view phrase : phrases) {
      if (message.find(phrase) != std::string_view::npos) continue;
      return AssertionFailure() << "\"" << phrase << "\" is not in \"" << message << "\"";
    }
    return AssertionSuccess();
  }
  return AssertionFailure() << "nothing was thrown";
}

}  // namespace weft::test
