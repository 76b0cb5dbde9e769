#include "reference.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>
#include <string>

namespace bench::reference {
namespace {

constexpr double norm_eps = 1e-5;

int64_t count_of(const weft::Shape& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

Formula each(const Array& x, double (*function)(double)) {
  return {x.shape, [=](int64_t i) { return function(x[i]); }};
}

/// The matrix whose elements are `element(row, column)`.
template <class Element>
Formula matrix(int64_t rows, int64_t columns, const Element& element) {
  return {{rows, columns}, [=](int64_t i) { return element(i / columns, i % columns); }};
}

/// The images whose pixels are `pixel(image, channel, row, column)`.
template <class Pixel>
Formula images(const weft::Shape& shape, const Pixel& pixel) {
  return {shape, [=, channels = shape[1], height = shape[2], width = shape[3]](int64_t i) {
            const int64_t plane = i / (height * width);
            return pixel(plane / channels, plane % channels, i / width % height, i % width);
          }};
}

weft::Shape after_windows(const weft::Shape& input, int64_t channels, int64_t kernel,
                          int64_t stride, int64_t padding) {
  const auto windows = [&](int64_t size) { return (size + 2 * padding - kernel) / stride + 1; };
  return {input[0], channels, windows(input[2]), windows(input[3])};
}

double pixel_or(double outside, const Array& x, int64_t n, int64_t c, int64_t row, int64_t column) {
  if (row < 0 || row >= x.shape[2] || column < 0 || column >= x.shape[3]) return outside;
  return x[((n * x.shape[1] + c) * x.shape[2] + row) * x.shape[3] + column];
}

template <class Term>
double total(int64_t count, Term term) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

/// The mean of `term(value)` over one channel of every image.
template <class Term>
double channel_mean(const Array& x, int64_t channel, Term term) {
  const int64_t plane = x.shape[2] * x.shape[3];
  const double sum = total(x.shape[0], [&](int64_t n) {
    return total(plane, [&](int64_t i) { return term(x[(n * x.shape[1] + channel) * plane + i]); });
  });
  return sum / static_cast<double>(x.shape[0] * plane);
}

double softmax_at(const Array& x, int64_t row, int64_t column) {
  const int64_t first = row * x.shape[1];
  return 1 /
         total(x.shape[1], [&](int64_t j) { return std::exp(x[first + j] - x[first + column]); });
}

/// Every position of a small result. Of a large one, the last, and others a prime step apart, which
/// falls in with no row length or vector width.
std::vector<int64_t> sample_positions(int64_t count, int64_t most) {
  constexpr int64_t step = 2'654'435'761;
  std::vector<int64_t> positions{count - 1};
  for (int64_t i = 0; i < std::min(count, most); ++i) positions.push_back(i * step % count);
  return positions;
}

void expect_within(double tolerance, double value, double expected, const std::string& what) {
  if (std::abs(value - expected) <= tolerance) return;
  throw std::runtime_error(what + " is " + std::to_string(value) + ", but should be " +
                           std::to_string(expected));
}

}  // namespace

Array::Array(const weft::Tensor& tensor)
    : shape(tensor.shape()),
      values_(std::make_shared<std::vector<float>>(tensor.to_vector<float>())) {}

Array::Array(const Formula& formula)
    : shape(formula.shape), values_(std::make_shared<std::vector<float>>(count_of(shape))) {
  for (int64_t i = 0; i < size(); ++i) (*values_)[i] = static_cast<float>(formula.at(i));
}

void expect_close(const weft::Tensor& result, const Formula& expected, int64_t samples) {
  if (result.shape() != expected.shape) {
    throw std::runtime_error("the shape is " + to_string(result.shape()) + ", but should be " +
                             to_string(expected.shape));
  }
  const Array values = result;
  const std::vector<int64_t> positions = sample_positions(values.size(), samples);
  std::vector<double> wanted;
  double typical = 0;
  for (const int64_t position : positions) {
    wanted.push_back(expected.at(position));
    typical += std::abs(wanted.back()) / static_cast<double>(positions.size());
  }

  double tolerance = element_size(result.dtype()) == 2 ? 1e-2 : 1e-4;
  if (!is_floating_point(result.dtype())) tolerance = 0;
  for (size_t i = 0; i < positions.size(); ++i) {
    // A sum that cancels to nearly zero has the rounding error of a typical one.
    expect_within(tolerance * (std::abs(wanted[i]) + typical), values[positions[i]], wanted[i],
                  "element " + std::to_string(positions[i]));
  }
}

void expect_standard_normal(const Array& draws) {
  const auto count = static_cast<double>(draws.size());
  const auto average = [&](auto of) {
    return total(draws.size(), [&](int64_t i) { return of(draws[i]); }) / count;
  };
  const double tolerance = 7 / std::sqrt(count);  // Five standard errors of the variance.
  expect_within(tolerance, average([](double x) { return x; }), 0, "the mean");
  expect_within(tolerance, average([](double x) { return x * x; }), 1, "the variance");
  expect_within(tolerance, average([](double x) { return std::abs(x) > 2 ? 1.0 : 0.0; }),
                std::erfc(std::sqrt(2.0)), "the share beyond 2");
}

Formula add(const Array& a, const Array& b) {
  return {a.shape, [=](int64_t i) { return a[i] + b[i % b.size()]; }};
}

Formula exp(const Array& x) {
  return each(x, [](double value) { return std::exp(value); });
}

Formula tanh(const Array& x) {
  return each(x, [](double value) { return std::tanh(value); });
}

Formula sin(const Array& x) {
  return each(x, [](double value) { return std::sin(value); });
}

Formula relu(const Array& x) {
  return each(x, [](double value) { return std::max(value, 0.0); });
}

Formula gelu(const Array& x) {
  return each(x, [](double value) { return value * std::erfc(-value / std::numbers::sqrt2) / 2; });
}

Formula gelu_by_tanh(const Array& x) {
  return each(x, [](double value) {
    const double cubic = value + 0.044715 * value * value * value;
    return value * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * cubic)) / 2;
  });
}

Formula same(const Array& x) {
  return each(x, [](double value) { return value; });
}

Formula flatten(const Array& x) {
  return {{x.shape[0], x.size() / x.shape[0]}, [=](int64_t i) { return x[i]; }};
}

Formula transpose(const Array& x) {
  return matrix(x.shape[1], x.shape[0],
                [=](int64_t row, int64_t column) { return x[column * x.shape[1] + row]; });
}

Formula matmul(const Array& a, const Array& b) { return linear(a, transpose(b)); }

Formula linear(const Array& x, const Array& weight) {
  const int64_t inputs = x.shape[1];
  return matrix(x.shape[0], weight.shape[0], [=](int64_t row, int64_t output) {
    return total(inputs,
                 [&](int64_t k) { return x[row * inputs + k] * weight[output * inputs + k]; });
  });
}

Formula sum_rows(const Array& x) {
  return {x.shape[0], [=, width = x.shape[1]](int64_t row) {
            return total(width, [&](int64_t column) { return x[row * width + column]; });
          }};
}

Formula sum_columns(const Array& x) { return sum_rows(transpose(x)); }

Formula argmax_rows(const Array& x) {
  return {x.shape[0], [=, width = x.shape[1]](int64_t row) {
            int64_t best = 0;
            for (int64_t column = 1; column < width; ++column) {
              if (x[row * width + column] > x[row * width + best]) best = column;
            }
            return static_cast<double>(best);
          }};
}

Formula softmax_rows(const Array& x) {
  return matrix(x.shape[0], x.shape[1],
                [=](int64_t row, int64_t column) { return softmax_at(x, row, column); });
}

Formula cross_entropy(const Array& logits, const Array& labels) {
  const double sum = total(labels.size(), [&](int64_t row) {
    return -std::log(softmax_at(logits, row, static_cast<int64_t>(labels[row])));
  });
  return {{}, [mean = sum / static_cast<double>(labels.size())](int64_t) { return mean; }};
}

Formula layer_norm_rows(const Array& x, const Array& weight, const Array& bias) {
  const int64_t width = x.shape[1];
  return matrix(x.shape[0], width, [=](int64_t row, int64_t column) {
    const auto at = [&](int64_t j) { return x[row * width + j]; };
    const double mean = total(width, at) / static_cast<double>(width);
    const double squares = total(width, [&](int64_t j) { return (at(j) - mean) * (at(j) - mean); });
    const double spread = std::sqrt(squares / static_cast<double>(width) + norm_eps);
    return (at(column) - mean) / spread * weight[column] + bias[column];
  });
}

Formula pick_rows(const Array& x, const Array& indices) {
  return matrix(indices.size(), x.shape[1], [=](int64_t row, int64_t column) {
    return x[static_cast<int64_t>(indices[row]) * x.shape[1] + column];
  });
}

Formula causal_attention(const Array& queries, const Array& keys, const Array& values) {
  const int64_t length = queries.shape[2];
  const int64_t width = queries.shape[3];
  return {queries.shape, [=](int64_t i) {
            const int64_t query = i / width;
            double weights = 0;
            double sum = 0;
            for (int64_t key = query - query % length; key <= query; ++key) {
              const double score = total(width, [&](int64_t e) {
                return queries[query * width + e] * keys[key * width + e];
              });
              const double weight = std::exp(score / std::sqrt(width));
              weights += weight;
              sum += weight * values[key * width + i % width];
            }
            return sum / weights;
          }};
}

Formula conv2d(const Array& x, const Array& weight, int64_t padding, int64_t stride) {
  const int64_t outputs = weight.shape[0];
  const int64_t group_inputs = weight.shape[1];
  const int64_t group_outputs = outputs / (x.shape[1] / group_inputs);
  const int64_t kernel = weight.shape[2];
  const weft::Shape shape = after_windows(x.shape, outputs, kernel, stride, padding);
  return images(shape, [=](int64_t n, int64_t output, int64_t row, int64_t column) {
    const int64_t first_input = output / group_outputs * group_inputs;
    int64_t tap = output * group_inputs * kernel * kernel;
    double sum = 0;
    for (int64_t c = first_input; c < first_input + group_inputs; ++c) {
      for (int64_t i = -padding; i < kernel - padding; ++i) {
        for (int64_t j = -padding; j < kernel - padding; ++j) {
          sum += weight[tap++] * pixel_or(0, x, n, c, row * stride + i, column * stride + j);
        }
      }
    }
    return sum;
  });
}

Formula add_to_channels(const Array& x, const Array& bias) {
  return {x.shape, [=, plane = x.shape[2] * x.shape[3]](int64_t i) {
            return x[i] + bias[i / plane % bias.size()];
          }};
}

Formula max_pool2d(const Array& x, int64_t kernel, int64_t stride, int64_t padding) {
  const weft::Shape shape = after_windows(x.shape, x.shape[1], kernel, stride, padding);
  return images(shape, [=](int64_t n, int64_t c, int64_t row, int64_t column) {
    double best = -std::numeric_limits<double>::infinity();
    for (int64_t i = -padding; i < kernel - padding; ++i) {
      for (int64_t j = -padding; j < kernel - padding; ++j) {
        best = std::max(best, pixel_or(best, x, n, c, row * stride + i, column * stride + j));
      }
    }
    return best;
  });
}

Formula mean_of_planes(const Array& x) {
  return {{x.shape[0], x.shape[1]}, [=, plane = x.shape[2] * x.shape[3]](int64_t i) {
            return total(plane, [&](int64_t j) { return x[i * plane + j]; }) /
                   static_cast<double>(plane);
          }};
}

Formula channel_means(const Array& x) {
  return {x.shape[1], [=](int64_t c) { return channel_mean(x, c, std::identity()); }};
}

Formula channel_variances(const Array& x) {
  return {x.shape[1], [=, means = Array(channel_means(x))](int64_t c) {
            return channel_mean(x, c,
                                [mean = means[c]](double v) { return (v - mean) * (v - mean); });
          }};
}

Formula batch_norm(const Array& x, const Array& means, const Array& variances, const Array& weight,
                   const Array& bias) {
  return {x.shape, [=, plane = x.shape[2] * x.shape[3]](int64_t i) {
            const int64_t c = i / plane % means.size();
            return (x[i] - means[c]) / std::sqrt(variances[c] + norm_eps) * weight[c] + bias[c];
          }};
}

}  // namespace bench::reference
