#pragma once

#include <string>

#include "weft/data/dataset.h"

namespace weft::data {

/// Reads MNIST, or any set in its format, onto the CPU. `folder` holds `train-images-idx3-ubyte`,
/// `train-labels-idx1-ubyte` and their `t10k-` partners, gzipped or not. The layouts that
/// torchvision and Kaggle leave work too.
[[nodiscard]] WEFT_API TrainAndTest load_mnist(const std::string& folder);

}  // namespace weft::data
