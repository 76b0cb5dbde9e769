#include <map>
#include <set>

#include "core/fail.h"
#include "dispatch/graph.h"
#include "nn/rehearsal.h"
#include "weft/nn/inspect.h"
#include "weft/ops/creation.h"

namespace weft::nn {
namespace {

using detail::MemberVisitor;

/// Every node made from now on has a higher one.
uint64_t current_sequence() {
  const Tensor marker = empty({0}, {.device = Device::meta(), .requires_grad = true});
  return leaf_of(impl(marker))->sequence;
}

/// The leaves that `result` depends on, oldest first, each with the name of an op that reads it.
std::map<uint64_t, std::pair<const Node*, std::string_view>> leaves_under(const Edge& result) {
  std::map<uint64_t, std::pair<const Node*, std::string_view>> leaves;
  std::set<const Node*> seen;
  std::vector<std::pair<const Node*, std::string_view>> pending{{node_of(result), "the result"}};
  while (!pending.empty()) {
    const auto [node, reader] = pending.back();
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    if (node->is_leaf()) leaves[node->sequence] = {node, reader};
    for (const Edge& input : node->inputs) pending.emplace_back(node_of(input), node->name());
  }
  return leaves;
}

}  // namespace

void check_members(Module& model, const std::function<Tensor()>& forward) {
  std::set<const Node*> named;
  const auto stand_in = [&](const MemberVisitor::Entry& member) {
    named.insert(leaf_of(impl(member.tensor)));
    // `forward` may write to any tensor but one that requires a gradient, or is frozen.
    const bool is_safe = member.tensor.requires_grad() || member.tensor.is_frozen();
    return is_safe ? member.tensor : member.tensor.clone();
  };
  // A leaf that `forward` makes, as for a derivative by its input, is no parameter.
  const uint64_t start = current_sequence();
  Tensor result;
  Rehearsal().run(model, stand_in, [&] { result = forward(); });
  if (!result.defined()) fail_undefined("check_members");

  std::string forgotten;
  const Edge root = edge_of(result);
  for (const auto& [sequence, use] : leaves_under(root)) {
    const auto [leaf, reader] = use;
    if (sequence > start || named.contains(leaf)) continue;
    forgotten +=
        text("\n  {} {}, used by {}", leaf->outputs[0].dtype, leaf->outputs[0].shape, reader);
  }
  if (forgotten.empty()) return;
  fail<AutogradError>(
      "check_members: {} uses parameters that no members() names, so nothing would train, save or "
      "move them; name each one, or the module that holds it{}",
      detail::class_name(model), forgotten);
}

void check_members(Layer& model, const Tensor& example) {
  check_members(model, [&] { return model(example.detach()); });
}

}  // namespace weft::nn
