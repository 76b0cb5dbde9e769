#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/fail.h"
#include "core/function_ref.h"
#include "weft/optim/optimizer.h"

// What the optimisers share.
namespace weft::optim {

inline void check_not_negative(std::string_view optimizer, std::string_view option, double value) {
  // Written so that NaN fails too.
  if (value >= 0) return;
  fail<Error>("{}: {} is {}; it must be 0 or more", optimizer, option, value);
}

/// Runs one kernel of ops/optimizer_steps.h. `step` counts from 1.
using Launch =
    FunctionRef<void(int64_t step, std::span<Tensor> gradients, std::span<const Tensor> updated)>;

/// Steps every parameter that has a gradient, with one `launch` for all that share a device and a
/// step count. Each keeps `moment_count` tensors like itself, which start at zero.
void fused_update(std::span<const Tensor> parameters, std::span<detail::ParameterState> states,
                  size_t moment_count, Launch launch);

}  // namespace weft::optim
