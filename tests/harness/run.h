#pragma once

#include <optional>
#include <vector>

#include "harness/row.h"

namespace weft::test {

/// One way to run a sample.
struct Setup {
  Device device{};
  int threads = 1;
  Arrangement arrangement = Arrangement::contiguous;
  /// Arranges only this input. The position after the last input means the outputs' gradients.
  std::optional<size_t> only_arranged{};
  /// Makes the arranged values contiguous again, as the reference for an expanded layout.
  bool repacked = false;
  /// Passes the inputs as temporaries that the op may write into.
  bool dying = false;
  bool create_graph = false;
  /// Asks only for the gradient of this input.
  std::optional<size_t> only_tracked{};
};

struct Outcome {
  /// The row's outputs, and then a gradient for each input, absent where there is none.
  std::vector<Tensor> tensors;
  size_t output_count = 0;
};

[[nodiscard]] std::vector<Tensor> make_inputs(const Sample& sample);

/// The gradient that backward starts from at the output in `position`, on the CPU.
[[nodiscard]] Tensor gradient_for(const Tensor& output, size_t position);

/// Calls the row on exactly these tensors.
[[nodiscard]] std::vector<Tensor> call(const Row& row, const std::vector<Tensor>& inputs);

/// The gradient of each of `inputs`; absent for one that is untracked or unused.
[[nodiscard]] std::vector<Tensor> gradients(const std::vector<Tensor>& outputs,
                                            const std::vector<Tensor>& output_gradients,
                                            const std::vector<Tensor>& inputs, bool create_graph);

/// Runs the row forward and backward on copies of `inputs`. It fails the test if that changes a
/// copy, or if the outputs depend on whether gradients are being recorded.
[[nodiscard]] Outcome run(const Row& row, const std::vector<Tensor>& inputs, const Setup& setup);

}  // namespace weft::test
