// The backward pass. It visits nodes from the newest to the oldest, on the calling thread, and
// keeps its state outside the graph, so the order of every sum is fixed and graphs may be shared.

#include "autograd/engine.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>

#include "autograd/hooks.h"
#include "autograd/leaf.h"
#include "autograd/watcher.h"
#include "core/fail.h"
#include "core/thread_state.h"
#include "dispatch/anomaly.h"
#include "dispatch/observer.h"
#include "ops/creation.h"
#include "ops/views.h"
#include "weft/autograd/anomaly.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

/// Something for each node, newest first.
template <class T>
using BySequence =
    std::map<uint64_t, T, std::greater<>, PoolAllocator<std::pair<const uint64_t, T>>>;

/// Undoes the broadcasting, promotion and moving that an op did to its input.
Tensor conformed(Tensor gradient, const Node::Output& input) {
  if (const Shape& shape = impl(gradient).shape; shape != input.shape) {
    const int added = shape.size() - input.rank();
    Dims spread;
    for (int d = 0; d < shape.size(); ++d) {
      if (d < added || shape[d] != input.shape[d - added]) spread.push_back(d);
    }
    gradient = reshaped(sum(std::move(gradient), spread), input.shape);
  }
  const View& view = impl(gradient);
  if (view.dtype == input.dtype && view.device == input.device) return gradient;
  return gradient.to(input.device, input.dtype);
}

void step_through(Node& node, const Step& step) {
  if (!thread_state.detects_anomaly) {
    node.backward(step);
    return;
  }
  // A derivative may make a NaN and then mask it out, so only its results count.
  const DetectAnomaly not_each_op(false);
  const bool clean = !any_nan(step.output_gradients);
  node.backward(step);
  if (clean && any_nan(step.input_gradients)) {
    fail<AutogradError>("backward: the derivative of {} made a NaN, from a gradient that had none",
                        node.name());
  }
}

/// The nodes that have received a gradient and have not run yet.
class Frontier {
 public:
  struct Entry {
    Node* node = nullptr;
    Vector<Tensor> gradients;
  };

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] uint64_t newest() const { return entries_.begin()->first; }

  void send(const Edge& edge, Tensor gradient) {
    Node* const node = node_of(edge);
    gradient = conformed(std::move(gradient), node->outputs[edge.output]);
    Entry& entry = entries_[node->sequence];
    if (entry.node == nullptr) entry = {node, Vector<Tensor>(node->outputs.size())};
    Tensor& total = entry.gradients[edge.output];
    total = total.defined() ? std::move(total) + std::move(gradient) : std::move(gradient);
  }

  /// The newest node, to which nothing more can come, with its gradients as its hooks leave them.
  Entry pop() { return remove(entries_.begin()); }

  /// The same for a leaf to which nothing more can come. It has no node if nothing came at all.
  Entry pop_leaf(LeafId leaf) {
    const auto found = entries_.find(leaf);
    return found == entries_.end() ? Entry() : remove(found);
  }

  /// Runs a node, and sends on the gradients of the inputs that are `wanted`.
  void run(Entry& entry, bool retain_graph, const auto& wanted) {
    Node& node = *entry.node;
    wanted_.clear();
    for (const Edge& edge : node.inputs) wanted_.push_back(edge.target && wanted(edge) ? 1 : 0);
    if (std::ranges::count(wanted_, 1) == 0) return;

    if (OpObserver* const observer = thread_state.observer) [[unlikely]] {
      observer->derive(node.name(), [&] { run_wanted(entry, retain_graph); });
    } else {
      run_wanted(entry, retain_graph);
    }
  }

 private:
  Entry remove(BySequence<Entry>::iterator place) {
    Entry entry = std::move(entries_.extract(place).mapped());
    if (!entry.node->hooks.empty()) run_hooks(*entry.node, entry.gradients);
    return entry;
  }

  void run_wanted(Entry& entry, bool retain_graph) {
    Node& node = *entry.node;
    results_.assign(node.inputs.size(), Tensor());
    step_through(node, {entry.gradients, wanted_, results_});
    // Released first, so that a gradient that passed straight through has a single owner.
    entry.gradients.clear();
    if (!retain_graph) node.release_saved();
    for (size_t i = 0; i < results_.size(); ++i) {
      if (wanted_[i] != 0 && results_[i].defined()) send(node.inputs[i], std::move(results_[i]));
    }
  }

  BySequence<Entry> entries_;
  Vector<uint8_t> wanted_;
  Vector<Tensor> results_;
};

/// Which nodes lie on a path from some root to some target.
class Paths {
 public:
  Paths(std::span<const Root> roots, std::span<const Edge> targets) {
    uint64_t oldest = UINT64_MAX;
    for (const Edge& target : targets) oldest = std::min(oldest, node_of(target)->sequence);
    const auto reach = [&](const Edge& edge) {
      const Node* const node = node_of(edge);
      if (node != nullptr && node->sequence >= oldest) nodes_[node->sequence].node = node;
    };
    for (const Root& root : roots) reach(root.edge);
    // Inputs are older than their node, so they land ahead of this loop.
    for (const auto& [sequence, place] : nodes_) std::ranges::for_each(place.node->inputs, reach);

    for (size_t i = 0; i < targets.size(); ++i) {
      const auto found = nodes_.find(node_of(targets[i])->sequence);
      if (found != nodes_.end()) found->second.targets.push_back(i);
    }
    for (auto older = nodes_.rbegin(); older != nodes_.rend(); ++older) {
      Place& place = older->second;
      place.on_path =
          !place.targets.empty() || std::ranges::any_of(place.node->inputs, [&](const Edge& edge) {
            return edge.target && includes(edge);
          });
    }
  }

  [[nodiscard]] bool includes(const Edge& edge) const {
    const auto found = nodes_.find(node_of(edge)->sequence);
    return found != nodes_.end() && found->second.on_path;
  }

  /// The positions of the targets that are outputs of `node`.
  [[nodiscard]] std::span<const size_t> targets_at(const Node& node) const {
    return nodes_.at(node.sequence).targets;
  }

 private:
  struct Place {
    const Node* node = nullptr;
    Vector<size_t> targets;
    bool on_path = false;
  };

  BySequence<Place> nodes_;
};

constexpr auto every_input = [](const Edge& /*edge*/) { return true; };

constinit std::atomic<PassWatcher> pass_watcher = nullptr;

struct LastUse {
  uint64_t sequence;  ///< Of the oldest node that has the leaf as an input.
  LeafId leaf;
};

/// The leaves that `root` depends on, in the order in which their gradients become whole.
Vector<LastUse> last_uses(const Edge& root) {
  BySequence<std::pair<const Node*, uint64_t>> nodes;
  nodes[node_of(root)->sequence] = {node_of(root), UINT64_MAX};
  Vector<LastUse> uses;
  // Inputs are older than their node, so they land ahead of this loop.
  for (const auto& [sequence, place] : nodes) {
    const auto [node, last_use] = place;
    if (node->is_leaf()) uses.push_back({last_use, sequence});
    for (const Edge& input : node->inputs) {
      if (input.target) nodes[node_of(input)->sequence] = {node_of(input), sequence};
    }
  }
  std::ranges::sort(uses, std::greater(), &LastUse::sequence);
  return uses;
}

/// Runs the whole pass, if `watcher` wants to follow it. Leaves are the oldest nodes, and would
/// come last, so each is taken out early. Those that the watcher declines are added to `leaves`.
void run_watched(PassWatcher watcher, const Edge& root, bool retain_graph, Frontier& frontier,
                 Vector<Frontier::Entry>& leaves) {
  const Vector<LastUse> uses = last_uses(root);
  Vector<LeafId> reachable;
  for (const LastUse& use : uses) reachable.push_back(use.leaf);
  const std::unique_ptr<WatchedPass> pass = watcher(reachable);
  if (!pass) return;

  for (const LastUse& use : uses) {
    while (!frontier.empty() && frontier.newest() >= use.sequence) {
      pass->advance();
      Frontier::Entry entry = frontier.pop();
      frontier.run(entry, retain_graph, every_input);
    }
    Frontier::Entry entry = frontier.pop_leaf(use.leaf);
    if (entry.node == nullptr) {
      pass->take(use.leaf, {});
    } else if (!pass->take(use.leaf, entry.gradients[0])) {
      leaves.push_back(std::move(entry));
    }
  }
  pass->finish();
}

}  // namespace

std::optional<LeafId> leaf_id(const Tensor& tensor) {
  const Leaf* const leaf = tensor.requires_grad() ? leaf_of(impl(tensor)) : nullptr;
  return leaf == nullptr ? std::nullopt : std::optional(leaf->sequence);
}

void watch_backward(PassWatcher watcher) { pass_watcher = watcher; }

Root root_of(std::string_view op, const Tensor& output, const Tensor& gradient) {
  const View& view = impl(output, op);
  Edge edge = edge_of(output);
  if (!edge.target) {
    fail<AutogradError>(
        "{}: this tensor has no graph; compute it outside NoGrad, from a tensor that has "
        "requires_grad, and give any grad() on the way {{.create_graph = true}}",
        op);
  }
  if (!gradient.defined()) {
    if (view.numel() != 1) {
      fail<AutogradError>(
          "{}: shape {} is not one number; reduce it with sum() or mean(), or pass its gradient{}",
          op, view.shape, op == "grad" ? " in {.grad_outputs = {g}}" : "");
    }
    return {std::move(edge), ones_like(output)};
  }
  if (impl(gradient).shape != view.shape) {
    fail<ShapeError>("{}: the gradient is {}, but the tensor is {}", op, gradient.shape(),
                     view.shape);
  }
  return {std::move(edge), gradient};
}

void backward_into_leaves(Root root, bool retain_graph) {
  Frontier frontier;
  frontier.send(root.edge, std::move(root.gradient));
  // No `grad` changes until the whole pass has succeeded.
  Vector<Frontier::Entry> leaves;
  if (const PassWatcher watcher = pass_watcher) [[unlikely]] {
    run_watched(watcher, root.edge, retain_graph, frontier, leaves);
  }
  while (!frontier.empty()) {
    Frontier::Entry entry = frontier.pop();
    if (entry.node->is_leaf()) {
      leaves.push_back(std::move(entry));
    } else {
      frontier.run(entry, retain_graph, every_input);
    }
  }
  for (auto& [leaf, gradients] : leaves) {
    accumulate(static_cast<Leaf&>(*leaf), std::move(gradients[0]));
  }
}

Vector<Tensor> backward_to(std::span<const Edge> targets, std::span<Root> roots,
                           bool retain_graph) {
  const Paths paths(roots, targets);
  Frontier frontier;
  for (Root& root : roots) {
    if (paths.includes(root.edge)) frontier.send(root.edge, std::move(root.gradient));
  }

  Vector<Tensor> gradients(targets.size());
  while (!frontier.empty()) {
    Frontier::Entry entry = frontier.pop();
    for (const size_t i : paths.targets_at(*entry.node)) {
      gradients[i] = entry.gradients[targets[i].output];
    }
    frontier.run(entry, retain_graph, [&](const Edge& edge) { return paths.includes(edge); });
  }

  // A path through an op that is flat in its input carries no tensor, and means zero.
  for (size_t i = 0; i < targets.size(); ++i) {
    if (gradients[i].defined() || !paths.includes(targets[i])) continue;
    const Node::Output& target = node_of(targets[i])->outputs[targets[i].output];
    gradients[i] = zeros_in(dense_like(target, target.dtype), target.device);
  }
  return gradients;
}

}  // namespace weft
