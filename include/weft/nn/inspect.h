#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "weft/nn/module.h"

// Each of these runs a model once, and leaves its tensors and all generators as they were. No other
// thread may use the model meanwhile. A model that is not a `Layer` comes with a function that
// calls it: `summary(model, [&] { return model.forward(tokens, mask); })`.
namespace weft::nn {

/// Throws an `AutogradError` that lists each tensor that requires a gradient and that the result
/// depends on, but that no `members()` names. Nothing would train, save or move those.
WEFT_API void check_members(Layer& model, const Tensor& example);
WEFT_API void check_members(Module& model, const std::function<Tensor()>& forward);

struct SummaryOptions {
  detail::ByName _{};
  /// How many tensors the optimiser keeps for each parameter: 2 for Adam, 1 for SGD with momentum.
  int optimizer_states = 2;
};

/// What `summary` finds. FLOPs are two per multiply-add in products, convolutions and attention.
struct Summary {
  /// A module, with all that is inside it.
  struct Row {
    std::string key;
    std::string type;
    int depth = 0;
    /// Of its last call. Absent unless it was called as `layer(x)`.
    std::optional<Shape> output_shape;
    int64_t parameters = 0;
    double flops = 0;
  };

  /// The model first, and each module before those inside it.
  std::vector<Row> rows;
  /// In elements, with tied ones counted once.
  int64_t parameters = 0;
  int64_t trainable_parameters = 0;
  double forward_flops = 0;
  double backward_flops = 0;
  /// The parameters and the buffers.
  int64_t model_bytes = 0;
  /// The most that tensors take in a training step: the model, the example, the optimiser's state,
  /// activations and gradients. Kernels' scratch is not counted.
  int64_t peak_bytes = 0;
};

/// Runs forward and backward on the meta device, so it takes no memory and almost no time. The
/// model and the example may be on any device. Print the result: `std::cout << summary(net, x)`.
[[nodiscard]] WEFT_API Summary summary(Layer& model, const Tensor& example,
                                       const SummaryOptions& options = {});
[[nodiscard]] WEFT_API Summary summary(Module& model, const std::function<Tensor()>& forward,
                                       const SummaryOptions& options = {});

[[nodiscard]] WEFT_API std::string to_string(const Summary& summary);
WEFT_API std::ostream& operator<<(std::ostream& out, const Summary& summary);

}  // namespace weft::nn
