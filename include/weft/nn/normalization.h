#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weft/nn/module.h"

// The norms with their own parameters. `weight` starts as ones and `bias` as zeros, and by default
// they are float32, on `default_device()`.
namespace weft::nn {

struct LayerNormOptions {
  detail::ByName _{};
  double eps = 1e-5;
  bool elementwise_affine = true;  ///< Whether it has parameters.
  bool bias = true;
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

class WEFT_API LayerNorm : public Layer {
 public:
  explicit LayerNorm(const Shape& normalized_shape, const LayerNormOptions& options = {});

  Tensor forward(Tensor x) override;
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  Tensor weight;  ///< Of `normalized_shape`, or absent. So is `bias`.
  Tensor bias;

 private:
  Shape normalized_shape_;
  double eps_;
};

struct RMSNormOptions {
  detail::ByName _{};
  std::optional<double> eps{};  ///< By default the epsilon of float32, or of float64 for float64.
  bool elementwise_affine = true;
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

class WEFT_API RMSNorm : public Layer {
 public:
  explicit RMSNorm(const Shape& normalized_shape, const RMSNormOptions& options = {});

  Tensor forward(Tensor x) override;
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  Tensor weight;  ///< Of `normalized_shape`, or absent.

 private:
  Shape normalized_shape_;
  std::optional<double> eps_;
};

struct GroupNormOptions {
  detail::ByName _{};
  double eps = 1e-5;
  bool affine = true;  ///< Whether it has parameters.
  std::optional<Device> device{};
  std::optional<DType> dtype{};
  bool bias = true;
};

class WEFT_API GroupNorm : public Layer {
 public:
  GroupNorm(int64_t num_groups, int64_t num_channels, const GroupNormOptions& options = {});

  Tensor forward(Tensor x) override;
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  Tensor weight;  ///< [num_channels], or absent. So is `bias`.
  Tensor bias;

 private:
  int64_t num_groups_;
  int64_t num_channels_;
  double eps_;
};

struct BatchNormOptions {
  detail::ByName _{};
  double eps = 1e-5;
  /// A batch's share of the new running statistics. With `std::nullopt`, all batches count alike.
  std::optional<double> momentum = 0.1;
  bool affine = true;               ///< Whether it has parameters.
  bool track_running_stats = true;  ///< Without them, eval mode uses the batch's statistics too.
  std::optional<Device> device{};
  std::optional<DType> dtype{};
  bool bias = true;
};

struct InstanceNormOptions {
  detail::ByName _{};
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = false;
  bool track_running_stats = false;
  std::optional<Device> device{};
  std::optional<DType> dtype{};
  bool bias = true;
};

/// What the batch and instance norms have in common. In training they update their running
/// statistics, and in eval mode they normalise by them.
class WEFT_API ChannelNorm : public Layer {
 public:
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  Tensor weight;  ///< [num_features], or absent. So are the next three.
  Tensor bias;
  Tensor running_mean;
  Tensor running_var;
  Tensor num_batches_tracked;  ///< An int64 count, or absent.

 private:
  friend class BatchNorm1d;
  friend class BatchNorm2d;
  friend class InstanceNorm1d;
  friend class InstanceNorm2d;

  ChannelNorm(std::string_view name, int64_t num_features, const BatchNormOptions& options);
  ChannelNorm(std::string_view name, int64_t num_features, const InstanceNormOptions& options);

  /// Throws unless `x` has a rank in the range, which `forms` spells out.
  void require_rank(const Tensor& x, int least, int most, std::string_view forms) const;
  [[nodiscard]] Tensor over_batch(Tensor x) const;
  [[nodiscard]] Tensor over_instances(Tensor x, int dims) const;

  std::string_view name_;
  int64_t num_features_;
  double eps_;
  std::optional<double> momentum_;
};

/// For `x` [N, C] or [N, C, L].
class WEFT_API BatchNorm1d : public ChannelNorm {
 public:
  explicit BatchNorm1d(int64_t num_features, const BatchNormOptions& options = {});
  Tensor forward(Tensor x) override;
};

/// For `x` [N, C, H, W].
class WEFT_API BatchNorm2d : public ChannelNorm {
 public:
  explicit BatchNorm2d(int64_t num_features, const BatchNormOptions& options = {});
  Tensor forward(Tensor x) override;
};

/// For `x` [N, C, L] or [C, L].
class WEFT_API InstanceNorm1d : public ChannelNorm {
 public:
  explicit InstanceNorm1d(int64_t num_features, const InstanceNormOptions& options = {});
  Tensor forward(Tensor x) override;
};

/// For `x` [N, C, H, W] or [C, H, W].
class WEFT_API InstanceNorm2d : public ChannelNorm {
 public:
  explicit InstanceNorm2d(int64_t num_features, const InstanceNormOptions& options = {});
  Tensor forward(Tensor x) override;
};

}  // namespace weft::nn
