#include "dispatch/graph.h"

#include <atomic>

#include "core/fail.h"
#include "core/thread_state.h"

namespace weft {
namespace {

constinit std::atomic<uint64_t> nodes_made = 0;

}  // namespace

void Node::take_next_sequence() { sequence = nodes_made.fetch_add(1, std::memory_order_relaxed); }

void Node::destroy() {
  // Deleting a node releases its inputs, which come back here; they only join the list.
  next_to_destroy_ = std::exchange(thread_state.dying_nodes, this);
  if (thread_state.frees_nodes) return;
  thread_state.frees_nodes = true;
  while (Node* const node = thread_state.dying_nodes) {
    thread_state.dying_nodes = node->next_to_destroy_;
    delete node;
  }
  thread_state.frees_nodes = false;
}

Leaf* leaf_of(const TensorImpl& tensor) {
  Node* const node = node_of(tensor.history);
  return node != nullptr && node->is_leaf() ? static_cast<Leaf*>(node) : nullptr;
}

Edge edge_of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const TensorImpl& inside = impl(tensor);
  if (inside.has_stale_history()) impl(inside.base).renew_view(tensor);
  return inside.requires_grad ? inside.history : Edge{};
}

void fail_freed(std::string_view op) {
  fail<AutogradError>(
      "backward: an earlier pass freed the tensors that {} saved; give that pass "
      "{{.retain_graph = true}}, or detach() what is carried from one step to the next",
      op);
}

SavedTensor::SavedTensor(const TensorImpl& tensor)
    : values_(alias(tensor)), version_(tensor.storage->version()) {
  if (thread_state.save_diverter == nullptr) return;
  SavedTensor offered;
  offered.values_ = values_;
  offered.version_ = version_;
  diverted_ = thread_state.save_diverter->divert(std::move(offered), tensor);
  if (diverted_) values_ = Tensor();
}

Tensor SavedTensor::restore(std::string_view op, const Edge& history) const {
  if (diverted_) return diverted_->restore(op, history);
  const TensorImpl& values = impl(values_);
  if (values.storage->version() != version_) {
    fail<AutogradError>(
        "backward: {} saved a {} tensor of shape {}, which has since been written in place; "
        "write to a clone(), or run backward before the write",
        op, values.dtype, values.shape);
  }
  if (!thread_state.grad_enabled || !history.target) return values_;

  Tensor tracked = alias(values);
  impl(tracked).history = history;
  impl(tracked).requires_grad = true;
  return tracked;
}

}  // namespace weft
