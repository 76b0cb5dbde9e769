#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/core/tensor.h"

namespace weft::data {

/// A data set of images in memory, with a class for each.
struct WEFT_API LabeledImages {
  Tensor images;  ///< uint8 [N, C, H, W]
  Tensor labels;  ///< int64 [N]

  [[nodiscard]] int64_t size() const;
  /// `{images, labels}` at `indices`.
  [[nodiscard]] std::vector<Tensor> get(const Tensor& indices) const;
};

struct TrainAndTest {
  LabeledImages train;
  LabeledImages test;
};

/// Reads MNIST, or any set in its format, onto the CPU. `folder` holds `train-images-idx3-ubyte`,
/// `train-labels-idx1-ubyte` and their `t10k-` partners, gzipped or not. The layouts that
/// torchvision and Kaggle leave work too.
[[nodiscard]] WEFT_API TrainAndTest load_mnist(const std::string& folder);

}  // namespace weft::data
