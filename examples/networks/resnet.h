#pragma once

#include <weft/weft.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

// ResNet (He et al., 2016), with the state-dict keys of timm and torchvision.
namespace examples {

enum class BlockKind : uint8_t {
  basic,       ///< Two 3x3 convolutions.
  bottleneck,  ///< A 3x3 convolution between two 1x1, on a quarter of the output's channels.
};

/// A few convolutions, whose result is added to their input.
class ResidualBlock : public weft::nn::Layer {
 public:
  ResidualBlock(int64_t inputs, int64_t outputs, int64_t stride, BlockKind kind = BlockKind::basic);

  weft::Tensor forward(weft::Tensor x) override;
  void members(weft::nn::Members& m) override;

 private:
  void add_convolution(int64_t inputs, int64_t outputs, int64_t kernel, int64_t stride);

  std::vector<weft::nn::Conv2d> convolutions_;
  std::vector<weft::nn::BatchNorm2d> norms_;
  std::optional<weft::nn::Sequential> downsample_;
};

/// By default ResNet-18.
struct ResNetConfig {
  BlockKind kind = BlockKind::basic;
  std::array<int, 4> blocks{2, 2, 2, 2};
  int64_t classes = 1000;
};

/// From colour images [N, 3, H, W] to logits [N, classes].
class ResNet : public weft::nn::Layer {
 public:
  explicit ResNet(const ResNetConfig& config = {});

  weft::Tensor forward(weft::Tensor x) override;
  void members(weft::nn::Members& m) override;

  weft::nn::Conv2d conv1{3, 64, 7, {.stride = 2, .padding = 3, .bias = false}};
  weft::nn::BatchNorm2d bn1{64};
  std::array<weft::nn::Sequential, 4> stages;
  weft::nn::Linear fc;
};

}  // namespace examples
