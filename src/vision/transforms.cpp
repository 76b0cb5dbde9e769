#include "weft/vision/transforms.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/fail.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/matmul.h"
#include "weft/ops/shape.h"

namespace weft::vision {
namespace {

/// Bytes are filtered in fixed point, rounding after each direction, to give Pillow's result.
constexpr int fraction_bits = 22;
constexpr int32_t one = 1 << fraction_bits;

double filter_at(Interpolation kind, double x) {
  x = std::abs(x);
  if (kind == Interpolation::bilinear) return std::max(0.0, 1 - x);
  // Keys's cubic with a = -0.5.
  if (x < 1) return (((1.5 * x) - 2.5) * x * x) + 1;
  return x < 2 ? (((((x - 5) * x) + 8) * x) - 4) * -0.5 : 0;
}

/// The inputs that make one output, from `first` on.
template <class Weight>
struct Taps {
  int64_t first = 0;
  std::vector<Weight> weights;
};

std::vector<Taps<double>> taps_for(int64_t inputs, int64_t outputs, Interpolation kind) {
  const double scale = static_cast<double>(inputs) / static_cast<double>(outputs);
  // Shrinking stretches the filter over all the pixels that an output covers.
  const double stretch = std::max(scale, 1.0);
  const double reach = (kind == Interpolation::bilinear ? 1 : 2) * stretch;

  std::vector<Taps<double>> all(outputs);
  for (int64_t output = 0; auto& [first, weights] : all) {
    const double center = (static_cast<double>(output++) + 0.5) * scale;
    first = std::max<int64_t>(std::llround(center - reach), 0);
    const int64_t end = std::min<int64_t>(std::llround(center + reach), inputs);
    double sum = 0;
    for (int64_t input = first; input < end; ++input) {
      const double distance = static_cast<double>(input) - center + 0.5;
      sum += weights.emplace_back(filter_at(kind, distance * (1 / stretch)));
    }
    for (double& weight : weights) weight /= sum;
  }
  return all;
}

std::vector<Taps<int32_t>> in_fixed_point(const std::vector<Taps<double>>& exact) {
  std::vector<Taps<int32_t>> all(exact.size());
  for (size_t i = 0; i < exact.size(); ++i) {
    all[i].first = exact[i].first;
    for (const double weight : exact[i].weights)
      all[i].weights.push_back(std::lround(weight * one));
  }
  return all;
}

/// [outputs, inputs]
template <class Weight>
Tensor as_matrix(const std::vector<Taps<Weight>>& all, int64_t inputs, const Tensor& model) {
  std::vector<double> entries(all.size() * inputs);
  for (size_t i = 0; i < all.size(); ++i) {
    std::ranges::copy(all[i].weights, &entries[(i * inputs) + all[i].first]);
  }
  return tensor(entries, {all.size(), inputs}, {.dtype = model.dtype(), .device = model.device()});
}

/// Filters the rows of contiguous bytes on the CPU, a whole row at a time.
Tensor filter_bytes(const Tensor& image, const std::vector<Taps<int32_t>>& all) {
  const int64_t width = image.size(-1);
  Shape shape = image.shape();
  shape[-2] = std::ssize(all);
  Tensor result = empty(shape, {.dtype = uint8, .device = Device::cpu()});

  const std::span<const uint8_t> from = image.span<const uint8_t>();
  uint8_t* to = result.data<uint8_t>();
  std::vector<int32_t> sums(width);
  for (size_t plane = 0; plane < from.size(); plane += image.size(-2) * width) {
    for (const auto& [first, weights] : all) {
      std::ranges::fill(sums, one / 2);
      const uint8_t* row = &from[plane + (first * width)];
      for (const int32_t weight : weights) {
        for (int64_t x = 0; x < width; ++x) sums[x] += weight * row[x];
        row += width;
      }
      for (const int32_t sum : sums) *to++ = std::clamp(sum >> fraction_bits, 0, 255);
    }
  }
  return result;
}

Tensor with_height(const Tensor& image, int64_t height, Interpolation kind) {
  const int64_t inputs = image.size(-2);
  if (inputs == height) return image;
  const std::vector<Taps<double>> taps = taps_for(inputs, height, kind);
  if (image.dtype() != uint8) return matmul(as_matrix(taps, inputs, image), image);
  if (image.device().is_cpu()) return filter_bytes(image.contiguous(), in_fixed_point(taps));

  // float64 holds the fixed-point sums exactly.
  const Tensor wide = image.to(float64);
  const Tensor sums = matmul(as_matrix(in_fixed_point(taps), inputs, wide), wide);
  return clamp(floor((sums / one) + 0.5), 0, 255).to(uint8);
}

void check_sizes(const char* op, const Tensor& image, Size2d size) {
  if (image.dim() < 2 || image.size(-2) == 0 || image.size(-1) == 0) {
    fail<ShapeError>("{}: the image is {}; it must be [..., H, W] with some pixels", op,
                     image.shape());
  }
  if (std::min(size.height, size.width) < 1 || std::max(size.height, size.width) > INT32_MAX) {
    fail<ShapeError>("{}: the size is {} by {}; each side must be from 1 to 2^31 - 1", op,
                     size.height, size.width);
  }
}

}  // namespace

Tensor resize(const Tensor& image, Size2d size, const ResizeOptions& options) {
  check_sizes("resize", image, size);
  if (image.dtype() != uint8 && !is_floating_point(image.dtype())) {
    fail<DTypeError>("resize: the image is {}; give uint8 or floats", image.dtype());
  }
  const auto down = [&](const Tensor& x) {
    return with_height(x, size.height, options.interpolation);
  };
  const auto across = [&](const Tensor& x) {
    return with_height(x.transpose(-2, -1), size.width, options.interpolation).transpose(-2, -1);
  };
  // Bytes are rounded between the two, so the order shows in the result. This is Pillow 13's.
  const int64_t rows_lost = image.size(-2) - size.height;
  const bool down_first = rows_lost > 0 && rows_lost > 2 * (image.size(-1) - size.width);
  return (down_first ? across(down(image)) : down(across(image))).contiguous();
}

Tensor resize(const Tensor& image, int64_t shorter_side, const ResizeOptions& options) {
  check_sizes("resize", image, shorter_side);
  const int64_t shorter = std::min(image.size(-2), image.size(-1));
  const auto scaled = [&](int64_t dim) { return image.size(dim) * shorter_side / shorter; };
  return resize(image, Size2d(scaled(-2), scaled(-1)), options);
}

Tensor center_crop(const Tensor& image, Size2d size) {
  check_sizes("center_crop", image, size);
  const int64_t rows = std::max<int64_t>(size.height - image.size(-2), 0);
  const int64_t columns = std::max<int64_t>(size.width - image.size(-1), 0);
  const Tensor padded =
      rows + columns == 0 ? image
                          : pad(image, {columns / 2, (columns + 1) / 2, rows / 2, (rows + 1) / 2});
  const auto middle = [](const Tensor& whole, int64_t dim, int64_t length) {
    // Half of an odd margin is rounded to even, as in torchvision.
    const int64_t margin = whole.size(dim) - length;
    return whole.narrow(dim, (margin / 2) + (margin % 4 == 3 ? 1 : 0), length);
  };
  return middle(middle(padded, -2, size.height), -1, size.width);
}

}  // namespace weft::vision
