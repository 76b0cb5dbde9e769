#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "core/blocks.h"
#include "core/fork.h"
#include "core/tensor_impl.h"

namespace weft {

namespace detail {
struct Hook;
}

/// One backward step through a node.
struct Step {
  /// The gradient of each output; absent for an output that nothing used. They may be moved from.
  std::span<Tensor> output_gradients;
  /// Which inputs' gradients are wanted.
  std::span<const uint8_t> wanted;
  /// Where those go. They may still be broadcast or of another dtype; the engine mends both.
  std::span<Tensor> input_gradients;
};

/// A recorded op, or a leaf.
class Node : public History {
 public:
  /// What a gradient must look like.
  struct Output : Layout {
    Device device;
  };

  [[nodiscard]] virtual std::string_view name() const = 0;
  virtual void backward(const Step& step) = 0;
  /// Frees what `backward` needs, after its last use.
  virtual void release_saved() {}
  [[nodiscard]] virtual bool is_leaf() const { return false; }

  /// Frees a chain of any length without recursion.
  void destroy() final;

  /// Later nodes have higher numbers, so descending order is a valid order for backward.
  uint64_t sequence = 0;
  /// One per input, with no target where the input needs no gradient.
  Vector<Edge> inputs;
  Vector<Output> outputs;
  Vector<std::shared_ptr<detail::Hook>> hooks;

 protected:
  void take_next_sequence();

 private:
  Node* next_to_destroy_ = nullptr;
};

/// Where backward ends: it holds the `grad()` of a tensor that the user made.
class Leaf final : public Node {
 public:
  explicit Leaf(const View& tensor) {
    outputs.push_back({tensor, tensor.device});
    take_next_sequence();
  }

  [[nodiscard]] std::string_view name() const override { return "leaf"; }
  void backward(const Step& /*step*/) override {}
  [[nodiscard]] bool is_leaf() const override { return true; }

  /// Guards the rest, since several threads may run backward into one parameter.
  ForkSafeMutex mutex;
  Tensor grad;
  /// False once the tensor stops requiring a gradient, though older graphs still lead here.
  bool collecting = true;
};

[[nodiscard]] inline Node* node_of(const Edge& edge) {
  return static_cast<Node*>(edge.target.get());
}

/// The tensor's leaf node; null if an op made it, or if it has never required a gradient.
[[nodiscard]] Leaf* leaf_of(const TensorImpl& tensor);

/// Where the tensor's gradient goes. It has no target if the tensor is absent or needs none.
[[nodiscard]] Edge edge_of(const Tensor& tensor);

/// Stands in for a saved tensor that will be computed again when it is needed.
class DivertedTensor : public Pooled {
 public:
  virtual ~DivertedTensor() = default;
  /// As `SavedTensor::restore`.
  [[nodiscard]] virtual Tensor restore(std::string_view op, const Edge& history) const = 0;
};

/// A tensor that a node keeps for backward. It holds no history, so it cannot close a cycle.
class SavedTensor {
 public:
  SavedTensor() = default;
  explicit SavedTensor(const TensorImpl& tensor);

  /// Throws if the values have been overwritten. Under grad mode the result has `history`.
  [[nodiscard]] Tensor restore(std::string_view op, const Edge& history) const;

  [[nodiscard]] bool defined() const { return values_.defined() || diverted_ != nullptr; }

 private:
  Tensor values_;
  uint64_t version_ = 0;
  std::unique_ptr<DivertedTensor> diverted_;
};

/// While it is the thread's, it is offered every tensor that is saved.
class SaveDiverter {
 public:
  /// What the node should keep instead; or null, for it to keep the tensor.
  [[nodiscard]] virtual std::unique_ptr<DivertedTensor> divert(SavedTensor saved,
                                                               const TensorImpl& values) = 0;

 protected:
  ~SaveDiverter() = default;
};

/// For a second backward pass through `op`.
[[noreturn]] void fail_freed(std::string_view op);

}  // namespace weft
