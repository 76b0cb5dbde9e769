#pragma once

#include <string>

#include "weft/data/dataset.h"

namespace weft::data {

/// Reads CIFAR-10's binary version onto the CPU, as [N, 3, 32, 32] images. `folder` holds
/// `data_batch_1.bin` to `data_batch_5.bin` and `test_batch.bin`, or the `cifar-10-batches-bin`
/// that they unpack into.
[[nodiscard]] WEFT_API TrainAndTest load_cifar10(const std::string& folder);

}  // namespace weft::data
