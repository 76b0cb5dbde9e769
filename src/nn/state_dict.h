#pragma once

#include "weft/nn/module.h"

// The two halves of `load_state_dict`, for a caller that checks several things before it loads any.
namespace weft::nn {

/// Throws unless `state` can be loaded. A frozen tensor takes only the values that it has.
IncompatibleKeys check_state(const Module& module, const NamedTensors& state, bool strict);

void load_checked_state(const Module& module, const NamedTensors& state);

}  // namespace weft::nn
