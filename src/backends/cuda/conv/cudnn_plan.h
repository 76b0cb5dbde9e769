#pragma once

#include <optional>
#include <variant>

#include "backends/cuda/conv/convolution.h"
#include "backends/cuda/conv/cudnn.h"

namespace weft::cuda::cudnn {

/// What a plan is made for: a device's handle, or the properties of a card that need not be there.
using Card = std::variant<cudnnHandle_t, Descriptor>;

/// What the user lets an engine do. cuDNN's first choices for float32 do both.
struct Liberties {
  bool tf32 = false;
  bool unordered = false;
};

struct Plan {
  Descriptor engine;
  Descriptor execution;
  int64_t workspace_bytes;
};

/// The first of cuDNN's suggestions that keeps Weft's promises. It depends on shapes and on the
/// card, and never on timings or on free memory.
[[nodiscard]] std::optional<Plan> find_plan(const Card& card, const Convolution& convolution,
                                            Liberties liberties);

/// Returns false, with nothing launched, if cuDNN only now turns the plan down.
[[nodiscard]] bool execute(cudnnHandle_t handle, const Plan& plan, const Convolution& convolution,
                           void* workspace);

}  // namespace weft::cuda::cudnn
