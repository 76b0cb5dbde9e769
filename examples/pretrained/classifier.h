#pragma once

#include <weft/vision.h>

#include <cstdint>
#include <string>
#include <vector>

#include "common/json.h"
#include "networks/resnet.h"

namespace examples {

/// A frozen ResNet and the preprocessing that it was trained for, from a folder as timm saves it.
class Classifier {
 public:
  Classifier(const std::string& folder, weft::Device device);

  /// From one image, uint8 [3, H, W], to its logits [classes].
  [[nodiscard]] weft::Tensor logits(const weft::Tensor& image);

  /// Each class's name in config.json, or else its index.
  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_; }

 private:
  Classifier(const Json& config, const std::string& folder, weft::Device device);

  ResNet net_;
  std::vector<std::string> labels_;
  int64_t resized_side_;
  int64_t cropped_side_;
  weft::vision::Interpolation interpolation_;
  weft::Tensor mean_, deviation_;
};

}  // namespace examples
