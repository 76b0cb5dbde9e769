#pragma once

#include <weft/weft.h>

#include "networks/language_model.h"
#include "reference.h"

// Plain loops would take minutes over a deep network. So these build its result again from its
// state dict, one op at a time, and throw unless a sample of each op's result is the plain loops'.
namespace bench {

reference::Formula resnet18_layer_by_layer(const weft::nn::Layer& net, const weft::Tensor& images);

/// The logits have a row for each token.
reference::Formula gpt_layer_by_layer(const weft::nn::Layer& net,
                                      const examples::DecoderSizes& sizes,
                                      const weft::Tensor& tokens);

}  // namespace bench
