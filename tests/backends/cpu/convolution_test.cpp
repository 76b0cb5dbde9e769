#include <cmath>

#include "harness/input.h"
#include "support/expect.h"

namespace weft::test {
namespace {

// Whole numbers make every sum exact, so each element is held to the definition with no tolerance.

struct Case {
  Shape x;
  Shape weight;
  Conv2dOptions options;
};

/// Draws from short lists, so that the values at which kernels change meet in many combinations.
Case draw_case(uint64_t seed) {
  uint64_t drawn = 0;
  const auto pick = [&](std::initializer_list<int64_t> choices) {
    return choices.begin()[hashed(seed, drawn++) % choices.size()];
  };
  const Conv2dOptions options{.stride = {pick({1, 1, 2, 3}), pick({1, 1, 2, 3})},
                              .padding = {pick({0, 0, 1, 3}), pick({0, 0, 1, 2})},
                              .dilation = {pick({1, 1, 1, 2}), pick({1, 1, 1, 3})},
                              .groups = pick({1, 1, 1, 2, 5})};
  const Shape weight{options.groups * pick({1, 3, 6, 8, 17, 70}), pick({1, 3, 6, 8, 17, 70}),
                     pick({1, 2, 3, 5}), pick({1, 3, 3, 5})};
  const auto side = [&](int64_t kernel, int64_t dilation, int64_t padding) {
    return std::max<int64_t>(1, (kernel - 1) * dilation + 1 - 2 * padding) + pick({0, 1, 4, 7, 13});
  };
  const Shape x{pick({1, 1, 2, 3, 40}), options.groups * weight[1],
                side(weight[2], options.dilation.height, options.padding.height),
                side(weight[3], options.dilation.width, options.padding.width)};
  return {x, weight, options};
}

/// The result and both gradients, from one walk over every product.
std::array<Tensor, 3> by_definition(const Case& conv, const Tensor& x, const Tensor& weight,
                                    const Tensor& dy) {
  std::array results{zeros_like(dy), zeros_like(x), zeros_like(weight)};
  const std::array out{results[0].data<float>(), results[1].data<float>(),
                       results[2].data<float>()};
  const auto* const xs = x.data<float>();
  const auto* const ws = weight.data<float>();
  const auto* const dys = dy.data<float>();
  const auto& [by_name, stride, padding, dilation, groups] = conv.options;
  const int64_t filters = conv.weight[0];
  const int64_t channels = conv.weight[1];
  const Size2d kernel{conv.weight[2], conv.weight[3]};
  const Size2d image{conv.x[2], conv.x[3]};
  const Size2d result{dy.size(2), dy.size(3)};

  for (int64_t at = 0, count = dy.numel(); at < count; ++at) {
    const int64_t plane = at / (result.height * result.width);
    const int64_t filter = plane % filters;
    const int64_t first_channel =
        (plane / filters * groups + filter / (filters / groups)) * channels;
    for (int64_t tap = 0; tap < kernel.height * kernel.width; ++tap) {
      const int64_t row = at / result.width % result.height * stride.height - padding.height +
                          tap / kernel.width * dilation.height;
      const int64_t column =
          at % result.width * stride.width - padding.width + tap % kernel.width * dilation.width;
      if (row < 0 || row >= image.height || column < 0 || column >= image.width) continue;
      for (int64_t channel = 0; channel < channels; ++channel) {
        const int64_t i = ((first_channel + channel) * image.height + row) * image.width + column;
        const int64_t w = (filter * channels + channel) * kernel.height * kernel.width + tap;
        out[0][at] += xs[i] * ws[w];
        out[1][i] += dys[at] * ws[w];
        out[2][w] += dys[at] * xs[i];
      }
    }
  }
  return results;
}

Tensor whole_numbers(const Shape& shape, uint64_t seed) {
  return Input{shape, float32, -4, 5, true}.make(seed);
}

/// The same with one filter for each channel.
Case draw_depthwise_case(uint64_t seed) {
  Case conv = draw_case(seed);
  conv.options.groups = conv.x[1] = conv.weight[0];
  conv.weight[1] = 1;
  return conv;
}

/// The same along one long row, as `conv1d` has it.
Case draw_signal_case(uint64_t seed) {
  Case conv = seed % 3 == 0 ? draw_depthwise_case(seed) : draw_case(seed);
  conv.x[2] = conv.weight[2] = 1;
  conv.x[3] += 1024 * conv.options.stride.width;
  conv.options.padding.height = 0;
  return conv;
}

Case draw_any_case(uint64_t seed) {
  if (seed % 7 == 0) return draw_signal_case(seed);
  return seed % 5 == 0 ? draw_depthwise_case(seed) : draw_case(seed);
}

TEST(Convolution, MatchesItsDefinitionOverManyAttributes) {
  // On the stand-in, new memory is NaN and a write outside a tensor is caught.
  const Device device = Device::cuda();
  for (uint64_t seed = 0, checked = 0; checked < 300; ++seed) {
    const Case conv = draw_any_case(seed);
    const Tensor weight = whole_numbers(conv.weight, 1);
    if (weight.numel() * conv.x[0] * conv.x[2] * conv.x[3] > 1'000'000) continue;
    const Tensor x = whole_numbers(conv.x, 0);
    const DType dtype = ++checked % 4 == 0 ? float64 : float32;
    const auto format = seed % 2 == 0 ? MemoryFormat::contiguous : MemoryFormat::channels_last;
    const auto input = [&](const Tensor& values) {
      return values.to(device, dtype).contiguous(format).requires_grad_();
    };

    const std::vector inputs{input(x), input(weight)};
    const Tensor y = conv2d(inputs[0], inputs[1], {}, conv.options);
    const Tensor dy = whole_numbers(y.shape(), 2);
    const std::vector<Tensor> gradients = grad(y, inputs, {.grad_outputs = {input(dy)}});
    const std::array expected = by_definition(conv, x, weight, dy);
    SCOPED_TRACE("seed " + std::to_string(seed) + ": " + to_string(conv.x) +
                 to_string(conv.weight));
    // Winograd's transforms round. One wrong product would still be off by 1 or more.
    const bool may_round = dtype == float32 && conv.weight[2] == 3 && conv.weight[3] == 3;
    const Tolerance tolerance{.absolute = may_round ? 0.05 : 0};
    EXPECT_CLOSE(y, expected[0].to(dtype), tolerance);
    EXPECT_CLOSE(gradients[0], expected[1].to(dtype), tolerance);
    EXPECT_CLOSE(gradients[1], expected[2].to(dtype), tolerance);
  }
}

TEST(Convolution, OfFewFiltersSpreadsNoInfinityPastItsProducts) {
  // With no padding, a corner of the image meets one tap, and a corner tap misses two edges.
  const Case conv{{1, 9, 12, 12}, {2, 9, 3, 3}, {}};
  for (const bool in_weight : {false, true}) {
    const std::vector inputs{ones(conv.x), ones(conv.weight)};
    inputs[in_weight ? 1 : 0].set({0, 4, 0, 0}, INFINITY);
    const Tensor dy = ones({1, 2, 10, 10});
    const std::array expected = by_definition(conv, inputs[0], inputs[1], dy);
    for (const Tensor& input : inputs) input.requires_grad_();
    const std::vector gradients =
        grad(conv2d(inputs[0], inputs[1]), inputs, {.grad_outputs = {dy}});
    EXPECT_IDENTICAL(gradients[0].contiguous(), expected[1]);
    EXPECT_IDENTICAL(gradients[1].contiguous(), expected[2]);
  }
}

TEST(Convolution, OfFewFiltersKeepsANanWhoseWindowIsAllPadding) {
  const Tensor weight = ones({1, 8, 2}, {.requires_grad = true});
  const Tensor y = conv1d(ones({1, 8, 1}), weight, {}, {.padding = 3, .dilation = 3});
  sum(y * tensor({1.0F, NAN, 1.0F, 1.0F})).backward();
  EXPECT_TRUE(all(isnan(weight.grad())).item<bool>());
}

TEST(Convolution, SumsALongSignalAccurately) {
  constexpr int64_t length = 1 << 18;
  for (const int64_t groups : {1, 2}) {
    const Tensor weight = ones({2, 2 / groups, 1}, {.requires_grad = true});
    sum(conv1d(full({1, 2, length}, 0.1), weight, {}, {.groups = groups})).backward();
    EXPECT_CLOSE(weight.grad(), full(weight.shape(), 0.1 * length), Tolerance{.relative = 2e-5});
  }
}

}  // namespace
}  // namespace weft::test
