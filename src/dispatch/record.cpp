#include "dispatch/record.h"

#include <algorithm>

#include "core/thread_state.h"

namespace weft {
namespace {

bool carries_gradient(const Tensor& result) {
  return result.defined() && is_floating_point(impl(result).dtype);
}

bool is_tracked(const Tensor& input) {
  if (!input.defined()) return false;
  const TensorImpl& inside = impl(input);
  return inside.requires_grad || (inside.base.defined() && inside.has_stale_history());
}

bool has_bit(uint32_t set, size_t i) { return i < 32 && (set >> i & 1) != 0; }

}  // namespace

Ref<OpNode> OpNode::start(const Op& op, std::span<const Tensor> inputs,
                          std::span<const Tensor> results) {
  if (!thread_state.grad_enabled || !op.traits.differentiable ||
      std::ranges::none_of(inputs, is_tracked) || std::ranges::none_of(results, carries_gradient)) {
    return {};
  }

  Ref node(new OpNode(op));
  node->inputs.reserve(inputs.size());
  // A write in place cannot be taken back, so `finish` must not run out of memory after one.
  node->outputs.reserve(std::ranges::count_if(results, &Tensor::defined));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Edge& edge = node->inputs.emplace_back(edge_of(inputs[i]));
    if (edge.target) node->saves_ = node->saves_ | op.saves(static_cast<int>(i));
  }

  if (node->saves_.inputs != 0 || node->saves_.outputs != 0) {
    node->saved_.resize(inputs.size() + results.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (has_bit(node->saves_.inputs, i) && inputs[i].defined()) {
        node->saved_[i] = SavedTensor(impl(inputs[i]));
      }
    }
  }
  // Numbered last, since `edge_of` may have made new nodes for stale views.
  node->take_next_sequence();
  return node;
}

void OpNode::finish(std::span<const Tensor> results) {
  for (size_t i = 0; i < results.size() && results[i].defined(); ++i) {
    TensorImpl& result = impl(results[i]);
    outputs.push_back({result, result.device});
    if (has_bit(saves_.outputs, i)) saved_[inputs.size() + i] = SavedTensor(result);
    if (carries_gradient(results[i])) {
      result.history = {Ref<History>::share(*this), static_cast<int>(i)};
      result.requires_grad = true;
    }
  }
}

void OpNode::backward(const Step& step) {
  Backward context(*this, step);
  op_->derive(context);
}

void OpNode::release_saved() {
  if (!saved_.empty()) saved_ = Vector<SavedTensor>();
}

Tensor OpNode::restore(size_t slot, const Edge& history) const {
  if (saved_.empty()) fail_freed(name());
  return saved_[slot].defined() ? saved_[slot].restore(name(), history) : Tensor();
}

Tensor Backward::output(int i) const {
  const bool tracked = thread_state.grad_enabled && is_floating_point(node_.outputs[i].dtype);
  return node_.restore(node_.inputs.size() + i,
                       tracked ? Edge{Ref<History>::share(node_), i} : Edge{});
}

}  // namespace weft
