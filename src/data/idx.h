#pragma once

#include <string>

#include "weft/core/tensor.h"

// MNIST's file format: two zero bytes, an element type, a rank, a big-endian 32-bit size for each
// dimension, and then the elements. The file may be gzipped.
namespace weft::data {

/// uint8 [N, H, W], on the CPU.
[[nodiscard]] Tensor read_idx_images(const std::string& path);

/// uint8 [N], on the CPU.
[[nodiscard]] Tensor read_idx_labels(const std::string& path);

}  // namespace weft::data
