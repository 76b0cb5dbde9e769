#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace demo {

/// LeNet-5 with ReLU and max pooling, for grey images of any size from 16 by 16.
struct LeNet5 : weft::nn::Layer {
  weft::nn::Conv2d conv1{1, 6, 5}, conv2{6, 16, 5};
  weft::nn::Linear fc1, fc2{120, 84}, fc3;

  LeNet5(weft::Size2d image, int64_t classes) : fc1(features(image), 120), fc3(84, classes) {}

  weft::Tensor forward(weft::Tensor x) override {
    x = max_pool2d(relu(conv1(x)), 2);
    x = max_pool2d(relu(conv2(x)), 2);
    return fc3(relu(fc2(relu(fc1(x.flatten(1))))));
  }

  void members(weft::nn::Members& m) override {
    m("conv1", conv1)("conv2", conv2)("fc1", fc1)("fc2", fc2)("fc3", fc3);
  }

 private:
  /// How many numbers the convolutions and pools leave of an image.
  static int64_t features(weft::Size2d image) {
    if (image.height < 16 || image.width < 16) {
      throw std::runtime_error("the images are " + std::to_string(image.height) + " by " +
                               std::to_string(image.width) + "; LeNet-5 needs at least 16 by 16");
    }
    const auto after_stage = [](int64_t side) { return (side - 4) / 2; };
    return 16 * after_stage(after_stage(image.height)) * after_stage(after_stage(image.width));
  }
};

}  // namespace demo
