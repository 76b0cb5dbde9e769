#pragma once

#include <weft/weft.h>

#include <cstdint>

#include "confusion_matrix.h"
#include "flags.h"

namespace demo {

void train(weft::nn::Layer& net, const weft::data::LabeledImages& examples, const Flags& flags,
           weft::Device device);

[[nodiscard]] ConfusionMatrix evaluate(weft::nn::Layer& net,
                                       const weft::data::LabeledImages& examples, int64_t classes,
                                       weft::Device device);

}  // namespace demo
