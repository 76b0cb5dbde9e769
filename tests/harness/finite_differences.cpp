#include "harness/finite_differences.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/function_ref.h"
#include "harness/run.h"

namespace weft::test {
namespace {

using Tensors = std::vector<Tensor>;
using Function = FunctionRef<Tensors(const Tensors&)>;

constexpr double step = 1e-6;

bool is_real(const Tensor& x) { return x.defined() && is_floating_point(x.dtype()); }

bool is_finite(const Tensor& x) {
  return std::ranges::all_of(x.to_vector<double>(), [](double v) { return std::isfinite(v); });
}

Tensors as_leaves(Tensors tensors) {
  for (Tensor& x : tensors) {
    if (is_real(x)) x = x.detach().requires_grad_();
  }
  return tensors;
}

Tensors weights_for(const Tensors& outputs, size_t first_position) {
  Tensors weights;
  for (const Tensor& output : outputs) {
    const size_t position = first_position + weights.size();
    weights.push_back(is_real(output) ? gradient_for(output, position) : tensor(0));
  }
  return weights;
}

/// A sum of products, with the size of its terms, which says how much rounding to expect.
struct Dot {
  void add(const Tensor& a, const Tensor& b) {
    if (!is_real(a)) return;
    const std::vector<double> left = a.to_vector<double>();
    const std::vector<double> right = b.to_vector<double>();
    for (size_t i = 0; i < left.size(); ++i) {
      value += left[i] * right[i];
      size += std::abs(left[i] * right[i]);
    }
  }

  double value = 0;
  double size = 0;
};

/// Compares along one dense direction for each input, which costs two calls whatever its size.
void check_slopes(Function function, const Tensors& point, size_t order) {
  const Tensors leaves = as_leaves(point);
  const Tensors outputs = function(leaves);
  const Tensors weights = weights_for(outputs, 10 * order);
  const Tensors found = gradients(outputs, weights, leaves, false);

  for (size_t i = 0; i < point.size(); ++i) {
    if (!is_real(point[i])) continue;
    const Tensor direction = Input{point[i].shape(), float64, -1, 1}.make(300 + i);
    const auto height_at = [&](double distance) {
      Tensors moved = point;
      moved[i] = point[i] + direction * distance;
      const Tensors results = function(as_leaves(moved));
      Dot height;
      for (size_t k = 0; k < results.size(); ++k) height.add(results[k], weights[k]);
      return height;
    };
    const Dot ahead = height_at(step);
    const Dot behind = height_at(-step);
    Dot slope;
    slope.add(found[i], direction);
    EXPECT_NEAR(slope.value, (ahead.value - behind.value) / (2 * step),
                1e-6 * slope.size + 1e-8 * (1 + ahead.size))
        << "derivative of order " << order << " with respect to input " << i;
  }
}

}  // namespace

bool check_finite_differences(const Row& row, Tensors inputs) {
  for (Tensor& x : inputs) {
    if (is_real(x)) x = x.to(float64);
  }
  const Tensors outputs = call(row, as_leaves(inputs));
  // A narrower result is too coarse for the step, and an untracked one has PyTorch's word for it.
  const auto is_narrow = [](const Tensor& y) { return is_real(y) && y.dtype() != float64; };
  if (std::ranges::any_of(outputs, is_narrow)) return true;
  if (std::ranges::none_of(outputs, &Tensor::requires_grad)) return true;
  if (!std::ranges::all_of(outputs, is_finite)) return false;
  check_slopes([&](const Tensors& point) { return call(row, point); }, inputs, 1);

  // The gradient is a function of the inputs and of the outputs' gradients.
  const auto count = std::ssize(inputs);
  const auto backward = [&](const Tensors& point) {
    const Tensors leaves(point.begin(), point.begin() + count);
    return gradients(call(row, leaves), {point.begin() + count, point.end()}, leaves, true);
  };
  for (const Tensor& weight : weights_for(outputs, 0)) inputs.push_back(weight);
  check_slopes(backward, inputs, 2);
  return true;
}

}  // namespace weft::test
