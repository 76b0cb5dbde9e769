// float64 takes the direct method, which convolution_test.cpp holds to the definition.

#include <cmath>

#include "support/expect.h"

namespace weft::test {
namespace {

/// The result and the gradients of the input and the weight.
std::vector<Tensor> all_directions(const std::array<Tensor, 3>& given, DType dtype,
                                   Size2d padding) {
  const auto& [x, weight, bias] = given;
  const std::vector inputs{x.to(dtype).detach().requires_grad_(),
                           weight.to(dtype).detach().requires_grad_()};
  const Tensor y = conv2d(inputs[0], inputs[1], bias.to(dtype), {.padding = padding});
  const Tensor g = sin(arange(y.numel())).view(y.shape()).to(dtype);
  std::vector<Tensor> results = grad(y, inputs, {.grad_outputs = {g}});
  results.push_back(y.detach());
  return results;
}

struct Case {
  Shape x;
  int64_t filters;
  Size2d padding;
};

/// Few and many tiles, one and several parts, parts of several blocks, two passes in depth, as many
/// channels as a ResNet has, and ragged edges everywhere.
std::vector<Case> cases() {
  return {{{1, 16, 12, 12}, 16, 1},      {{2, 147, 8, 7}, 35, 1},       {{1, 21, 14, 18}, 133, 0},
          {{3, 19, 26, 23}, 70, {1, 3}}, {{7, 131, 15, 16}, 17, 1},     {{65, 16, 32, 32}, 16, 1},
          {{2, 512, 8, 8}, 128, 1},      {{6, 19, 26, 23}, 70, {1, 3}}, {{17, 131, 15, 16}, 17, 1}};
}

TEST(Winograd, IsWithinItsBoundInEveryDirection) {
  manual_seed(0);
  for (const auto& [shape, filters, padding] : cases()) {
    // A positive mean, as after a ReLU, is the harder case.
    const std::array given{rand(shape), randn({filters, shape[1], 3, 3}), randn(filters)};
    const std::vector fast = all_directions(given, float32, padding);
    const std::vector exact = all_directions(given, float64, padding);
    for (size_t i = 0; i < fast.size(); ++i) {
      const auto error = (norm(fast[i] - exact[i]) / norm(exact[i])).item<double>();
      EXPECT_LT(error, 1e-5) << to_string(shape) << ", result " << i;
    }
  }
}

TEST(Winograd, IsWhatThoseShapesGet) {
  // The direct method is exact on small integers. Winograd's thirds are not.
  manual_seed(0);
  const auto integers = [](const Shape& shape) {
    return randint(9, shape, {.dtype = float32}).requires_grad_();
  };
  for (const auto& [shape, filters, padding] : cases()) {
    const std::vector inputs{integers(shape), integers({filters, shape[1], 3, 3})};
    const Tensor y = conv2d(inputs[0], inputs[1], {}, {.padding = padding});
    std::vector<Tensor> results = grad(y, inputs, {.grad_outputs = {integers(y.shape()) - 4}});
    results.push_back(y);
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(any(results[i] != round(results[i])).item<bool>())
          << to_string(shape) << ", result " << i;
    }
  }
}

TEST(Winograd, SpreadsNoNanOrInfinityPastItsWindows) {
  manual_seed(0);
  for (const float special : {NAN, INFINITY}) {
    for (int64_t at = 0; at < 6; ++at) {
      const std::array given{randn({1, 24, 12, 12}), randn({24, 24, 3, 3}), randn(24)};
      at < 4 ? given[0].set({0, 23, 4 + at, 7 - at}, special)
             : given[1].set({at, 2, 1, 1}, special);
      const std::vector fast = all_directions(given, float32, 1);
      const std::vector exact = all_directions(given, float64, 1);
      for (size_t i = 0; i < fast.size(); ++i) {
        EXPECT_CLOSE(fast[i].to(float64), exact[i], Tolerance{.absolute = 1e-3});
      }
    }
  }
}

}  // namespace
}  // namespace weft::test
