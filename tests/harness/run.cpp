#include "harness/run.h"

#include <array>
#include <utility>

#include "support/expect.h"

namespace weft::test {
namespace {

using Arguments = std::array<Argument, 4>;

std::vector<Tensor> call(const Row& row, const Arguments& arguments) {
  manual_seed(1);
  return row.call(arguments[0], arguments[1], arguments[2], arguments[3]).tensors;
}

/// Threads only `work`. If the comparisons were split too, a skipped range could hide from them.
std::vector<Tensor> on_threads(int count, FunctionRef<std::vector<Tensor>()> work) {
  struct Restore {
    ~Restore() { set_num_threads(before); }
    int before = get_num_threads();
  } const restore;
  set_num_threads(count);
  return work();
}

/// Hands out copies as a `Setup` asks, and remembers what they should still hold.
class Copies {
 public:
  explicit Copies(const Setup& setup) : setup_(setup) {}

  [[nodiscard]] Arrangement arrangement_of(size_t position) const {
    const bool chosen = setup_.only_arranged.value_or(position) == position;
    return chosen ? setup_.arrangement : Arrangement::contiguous;
  }

  Tensor make(const Tensor& original, size_t position) {
    const Arrangement arrangement = arrangement_of(position);
    Tensor copy = arranged(original.to(setup_.device), arrangement);
    if (setup_.repacked) copy = copy.contiguous();
    made_.emplace_back(copy, is_expanded(arrangement) ? copy.clone() : original);
    return copy;
  }

  void expect_unchanged() const {
    if (setup_.device.is_meta()) return;
    for (const auto& [copy, original] : made_) {
      EXPECT_IDENTICAL(copy, original) << "an input, or an output's gradient, was overwritten";
    }
  }

 private:
  Setup setup_;
  std::vector<std::pair<Tensor, Tensor>> made_;
};

}  // namespace

std::vector<Tensor> make_inputs(const Sample& sample) {
  std::vector<Tensor> inputs;
  inputs.reserve(sample.inputs.size());
  for (const Input& input : sample.inputs) inputs.push_back(input.make(inputs.size()));
  return inputs;
}

Tensor gradient_for(const Tensor& output, size_t position) {
  return Input{output.shape(), output.dtype(), -1, 2}.make(100 + position);
}

std::vector<Tensor> call(const Row& row, const std::vector<Tensor>& inputs) {
  Arguments arguments;
  for (size_t i = 0; i < inputs.size(); ++i) arguments.at(i).held = inputs[i];
  return call(row, arguments);
}

std::vector<Tensor> gradients(const std::vector<Tensor>& outputs,
                              const std::vector<Tensor>& output_gradients,
                              const std::vector<Tensor>& inputs, bool create_graph) {
  GradOptions options{.create_graph = create_graph, .allow_unused = true};
  std::vector<Tensor> roots;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].defined() || !outputs[i].requires_grad()) continue;
    roots.push_back(outputs[i]);
    options.grad_outputs.push_back(output_gradients[i]);
  }
  std::vector<Tensor> result(inputs.size());
  if (roots.empty()) return result;

  std::vector<Tensor> tracked;
  for (const Tensor& input : inputs) {
    if (input.requires_grad()) tracked.push_back(input);
  }
  const std::vector<Tensor> found = grad(roots, tracked, options);
  for (size_t i = 0, next = 0; i < inputs.size(); ++i) {
    if (inputs[i].requires_grad()) result[i] = found[next++];
  }
  return result;
}

Outcome run(const Row& row, const std::vector<Tensor>& inputs, const Setup& setup) {
  const DeviceScope scope(setup.device);
  Copies copies(setup);
  Arguments arguments;
  std::vector<Tensor> leaves;
  for (size_t i = 0; i < inputs.size(); ++i) {
    leaves.push_back(copies.make(inputs[i], i));
    arguments.at(i) = {leaves[i], copies.arrangement_of(i), setup.dying};
  }

  const auto forward = [&] { return call(row, arguments); };
  const std::vector<Tensor> untracked = on_threads(setup.threads, forward);
  bool tracking = false;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!is_floating_point(leaves[i].dtype()) || setup.only_tracked.value_or(i) != i) continue;
    leaves[i].requires_grad_();
    tracking = true;
  }
  Outcome outcome{tracking ? on_threads(setup.threads, forward) : untracked, untracked.size()};

  std::vector<Tensor> output_gradients(outcome.output_count);
  for (size_t i = 0; i < outcome.output_count; ++i) {
    if (!outcome.tensors[i].requires_grad()) continue;
    output_gradients[i] = copies.make(gradient_for(outcome.tensors[i], i), inputs.size());
  }
  const auto backward = [&] {
    return gradients(outcome.tensors, output_gradients, leaves, setup.create_graph);
  };
  for (Tensor& found : on_threads(setup.threads, backward)) {
    outcome.tensors.push_back(std::move(found));
  }

  copies.expect_unchanged();
  for (size_t i = 0; tracking && !setup.device.is_meta() && i < outcome.output_count; ++i) {
    EXPECT_IDENTICAL(untracked[i], outcome.tensors[i]) << "tracking changes output " << i;
  }
  return outcome;
}

}  // namespace weft::test
