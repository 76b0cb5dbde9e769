#include "networks/resnet.h"

#include <string>
#include <utility>

namespace examples {

using namespace weft;

namespace {

nn::Conv2d convolution(int64_t inputs, int64_t outputs, int64_t kernel, int64_t stride) {
  return {inputs, outputs, kernel, {.stride = stride, .padding = kernel / 2, .bias = false}};
}

int64_t channels_after(size_t stage, BlockKind kind) {
  return (kind == BlockKind::basic ? 64 : 256) << stage;
}

}  // namespace

ResidualBlock::ResidualBlock(int64_t inputs, int64_t outputs, int64_t stride, BlockKind kind) {
  if (kind == BlockKind::basic) {
    add_convolution(inputs, outputs, 3, stride);
    add_convolution(outputs, outputs, 3, 1);
  } else {
    add_convolution(inputs, outputs / 4, 1, 1);
    add_convolution(outputs / 4, outputs / 4, 3, stride);
    add_convolution(outputs / 4, outputs, 1, 1);
  }
  if (stride != 1 || inputs != outputs) {
    downsample_.emplace(convolution(inputs, outputs, 1, stride), nn::BatchNorm2d(outputs));
  }
}

void ResidualBlock::add_convolution(int64_t inputs, int64_t outputs, int64_t kernel,
                                    int64_t stride) {
  convolutions_.push_back(convolution(inputs, outputs, kernel, stride));
  norms_.emplace_back(outputs);
}

Tensor ResidualBlock::forward(Tensor x) {
  Tensor y = norms_[0](convolutions_[0](x));
  for (size_t i = 1; i < norms_.size(); ++i) y = norms_[i](convolutions_[i](relu(std::move(y))));
  return relu(std::move(y) + (downsample_ ? (*downsample_)(x) : x));
}

void ResidualBlock::members(nn::Members& m) {
  for (size_t i = 0; i < norms_.size(); ++i) {
    const std::string number = std::to_string(i + 1);
    m("conv" + number, convolutions_[i])("bn" + number, norms_[i]);
  }
  m("downsample", downsample_);
}

ResNet::ResNet(const ResNetConfig& config) : fc(channels_after(3, config.kind), config.classes) {
  int64_t inputs = 64;
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    const int64_t outputs = channels_after(stage, config.kind);
    for (int block = 0; block < config.blocks[stage]; ++block) {
      const int64_t stride = stage > 0 && block == 0 ? 2 : 1;
      stages[stage].append(ResidualBlock(inputs, outputs, stride, config.kind));
      inputs = outputs;
    }
  }
}

Tensor ResNet::forward(Tensor x) {
  x = max_pool2d(relu(bn1(conv1(std::move(x)))), 3, {.stride = 2, .padding = 1});
  for (nn::Sequential& stage : stages) x = stage(std::move(x));
  return fc(mean(std::move(x), {2, 3}));
}

void ResNet::members(nn::Members& m) {
  m("conv1", conv1)("bn1", bn1);
  for (size_t i = 0; i < stages.size(); ++i) m("layer" + std::to_string(i + 1), stages[i]);
  m("fc", fc);
}

}  // namespace examples
