#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <weft/weft.h>

// The workloads as plain loops that add in double precision, and share no code with the library.
namespace bench::reference {

/// A result that is worked out one element at a time, so that a large one can be sampled.
struct Formula {
  weft::Shape shape;
  std::function<double(int64_t)> at;  ///< By row-major position.
};

/// Values in row-major order. Copies share them.
class Array {
 public:
  Array(const weft::Tensor& tensor);
  Array(const Formula& formula);

  [[nodiscard]] int64_t size() const { return static_cast<int64_t>(values_->size()); }
  [[nodiscard]] double operator[](int64_t i) const { return (*values_)[i]; }

  weft::Shape shape;

 private:
  std::shared_ptr<std::vector<float>> values_;
};

/// Throws unless `result` has the shape of `expected` and, up to its dtype's rounding, the values.
/// A large result is compared at `samples` positions spread through it.
void expect_close(const weft::Tensor& result, const Formula& expected, int64_t samples = 10'000);

/// Throws unless the mean, variance and tails of `draws` are a standard normal distribution's.
void expect_standard_normal(const Array& draws);

/// `b` has the last dimensions of `a`.
Formula add(const Array& a, const Array& b);
Formula exp(const Array& x);
Formula tanh(const Array& x);
Formula sin(const Array& x);
Formula relu(const Array& x);
Formula gelu(const Array& x);
Formula gelu_by_tanh(const Array& x);
Formula same(const Array& x);
/// Keeps the first dimension.
Formula flatten(const Array& x);

// These take matrices.
Formula transpose(const Array& x);
Formula matmul(const Array& a, const Array& b);
Formula linear(const Array& x, const Array& weight);
Formula sum_rows(const Array& x);
Formula sum_columns(const Array& x);
Formula argmax_rows(const Array& x);
Formula softmax_rows(const Array& x);
Formula cross_entropy(const Array& logits, const Array& labels);
Formula layer_norm_rows(const Array& x, const Array& weight, const Array& bias);
/// `indices` has any shape, and counts as a vector.
Formula pick_rows(const Array& x, const Array& indices);

/// Takes sequences [N, heads, T, E].
Formula causal_attention(const Array& queries, const Array& keys, const Array& values);

// These take images [N, C, H, W], and square kernels.
/// The shape of `weight` gives the number of groups.
Formula conv2d(const Array& x, const Array& weight, int64_t padding, int64_t stride = 1);
Formula add_to_channels(const Array& x, const Array& bias);
Formula max_pool2d(const Array& x, int64_t kernel, int64_t stride, int64_t padding);
/// The mean of each channel of each image, as [N, C].
Formula mean_of_planes(const Array& x);
/// The mean and the variance of each channel over the batch, as [C].
Formula channel_means(const Array& x);
Formula channel_variances(const Array& x);
Formula batch_norm(const Array& x, const Array& means, const Array& variances, const Array& weight,
                   const Array& bias);

}  // namespace bench::reference
