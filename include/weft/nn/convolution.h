#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weft/nn/module.h"
#include "weft/ops/convolution.h"
#include "weft/ops/shape.h"

// The convolutions with their own parameters, which start uniform within `1 / sqrt(n)` of zero,
// where `n` is the size of `weight[0]`. By default they are float32, on `default_device()`.
namespace weft::nn {

struct Conv1dOptions {
  detail::ByName _{};
  int64_t stride = 1;
  int64_t padding = 0;  ///< A size, or a `Padding`.
  int64_t dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  PadMode padding_mode = PadMode::constant;  ///< The constant is 0.
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

class WEFT_API Conv1d : public Layer {
 public:
  Conv1d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
         const Conv1dOptions& options = {});

  Tensor forward(Tensor x) override;
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  Tensor weight;  ///< [out_channels, in_channels / groups, length]
  Tensor bias;    ///< [out_channels], or absent.

 private:
  Conv1dOptions options_;
};

struct Conv2dOptions {
  detail::ByName _{};
  Size2d stride = 1;
  Size2d padding = 0;  ///< A size, or a `Padding`.
  Size2d dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  PadMode padding_mode = PadMode::constant;  ///< The constant is 0.
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

class WEFT_API Conv2d : public Layer {
 public:
  Conv2d(int64_t in_channels, int64_t out_channels, Size2d kernel_size,
         const Conv2dOptions& options = {});

  Tensor forward(Tensor x) override;
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  Tensor weight;  ///< [out_channels, in_channels / groups, height, width]
  Tensor bias;    ///< [out_channels], or absent.

 private:
  Conv2dOptions options_;
};

struct ConvTranspose1dOptions {
  detail::ByName _{};
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t output_padding = 0;
  int64_t groups = 1;
  bool bias = true;
  int64_t dilation = 1;
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

class WEFT_API ConvTranspose1d : public Layer {
 public:
  ConvTranspose1d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
                  const ConvTranspose1dOptions& options = {});

  Tensor forward(Tensor x) override;
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  Tensor weight;  ///< [in_channels, out_channels / groups, length]
  Tensor bias;    ///< [out_channels], or absent.

 private:
  ConvTranspose1dOptions options_;
};

struct ConvTranspose2dOptions {
  detail::ByName _{};
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d output_padding = 0;
  int64_t groups = 1;
  bool bias = true;
  Size2d dilation = 1;
  std::optional<Device> device{};
  std::optional<DType> dtype{};
};

class WEFT_API ConvTranspose2d : public Layer {
 public:
  ConvTranspose2d(int64_t in_channels, int64_t out_channels, Size2d kernel_size,
                  const ConvTranspose2dOptions& options = {});

  Tensor forward(Tensor x) override;
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  Tensor weight;  ///< [in_channels, out_channels / groups, height, width]
  Tensor bias;    ///< [out_channels], or absent.

 private:
  ConvTranspose2dOptions options_;
};

}  // namespace weft::nn
