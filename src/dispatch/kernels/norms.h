#pragma once

// Every view here is contiguous. Weights, biases, statistics and their gradients are float32 when
// `x` is a half type, and otherwise of its dtype. A variance is summed around the mean, never from
// raw second moments.
namespace weft::kernel {

/// x [M, N], [weight [N]], [bias [N]] -> y, statistics [M, 2]: each row's mean, and the reciprocal
/// of `sqrt(variance + eps)`.
struct RowNorm {
  double eps;
  bool centred;  ///< If not, the mean counts as 0, which is RMS norm.
};

/// the gradient of y, x, statistics, [weight] -> [the gradient of x], [those of weight and bias, as
/// [2, N]]
struct RowNormBackward {
  bool centred;
};

/// x [A, C, B], not empty -> moments [2, C]: each channel's mean and biased variance.
struct ChannelMoments {};

/// x [A, C, B], mean [C], variance [C], [weight [C]], [bias [C]] -> y, which may be `x`.
struct BatchNorm {
  double eps;
};

/// the gradient of y, x (not empty), mean, variance, [weight] -> [the gradient of x], those of
/// weight and bias, as [2, C]
struct BatchNormBackward {
  double eps;
  bool own_moments;  ///< The moments are those of `x`, so its gradient flows through them too.
};

}  // namespace weft::kernel

#define WEFT_NORMS_KERNELS(X) \
  X(RowNorm) X(RowNormBackward) X(ChannelMoments) X(BatchNorm) X(BatchNormBackward)
