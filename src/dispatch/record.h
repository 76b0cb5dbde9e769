#pragma once

#include <memory>
#include <span>

#include "dispatch/graph.h"
#include "dispatch/op.h"

namespace weft {

/// The node of an applied op.
class OpNode final : public Node {
 public:
  /// Null if grad mode is off, or if no gradient could pass from `results` to `inputs`.
  [[nodiscard]] static Ref<OpNode> start(const Op& op, std::span<const Tensor> inputs,
                                         std::span<const Tensor> results);

  /// Becomes the history of `results`, which now hold their values.
  void finish(std::span<const Tensor> results);

  [[nodiscard]] std::string_view name() const override { return op_->traits.name; }
  void backward(const Step& step) override;
  void release_saved() override;

 private:
  friend class Backward;

  explicit OpNode(const Op& op) : op_(op.clone()) {}

  [[nodiscard]] Tensor restore(size_t slot, const Edge& history) const;

  std::unique_ptr<Op> op_;
  Saves saves_;
  /// A slot for each input and then each output; or none, if nothing is saved or all is released.
  Vector<SavedTensor> saved_;
};

/// What an op's `derive` works with.
class Backward {
 public:
  Backward(OpNode& node, const Step& step) : node_(node), step_(step) {}

  /// The gradient of an output. Move from it at its last use, so that ops can write into it.
  [[nodiscard]] Tensor& gradient(int output = 0) const { return step_.output_gradients[output]; }

  [[nodiscard]] int input_count() const { return static_cast<int>(step_.wanted.size()); }
  [[nodiscard]] bool needs(int input) const {
    return input < input_count() && step_.wanted[input] != 0;
  }
  void give(int input, Tensor gradient) const {
    step_.input_gradients[input] = std::move(gradient);
  }

  // What `saves` asked for.
  [[nodiscard]] Tensor input(int i) const { return node_.restore(i, node_.inputs[i]); }
  [[nodiscard]] Tensor output(int i = 0) const;

  /// The layout that an input had, saved or not, as long as it needs a gradient.
  [[nodiscard]] const Layout& layout_of(int input) const {
    const Edge& edge = node_.inputs[input];
    return node_of(edge)->outputs[edge.output];
  }

 private:
  OpNode& node_;
  const Step& step_;
};

}  // namespace weft
