#include <algorithm>
#include <map>
#include <mutex>
#include <ostream>
#include <set>

#include "core/fail.h"
#include "core/fork.h"
#include "core/scoped_value.h"
#include "core/table.h"
#include "dispatch/apply.h"
#include "dispatch/flops.h"
#include "nn/rehearsal.h"
#include "weft/autograd/grad.h"
#include "weft/nn/inspect.h"
#include "weft/ops/creation.h"

namespace weft::nn {
namespace {

using detail::MemberVisitor;

int64_t meta_bytes() { return ledger_of(Device::meta()).allocated_bytes; }

Tensor meta_twin(const Tensor& tensor) {
  const Tensor twin = allocate(impl(tensor, "summary"), Device::meta());
  return twin.requires_grad_(tensor.requires_grad());
}

bool is_meta(const Tensor& tensor) { return tensor.defined() && tensor.device().is_meta(); }

/// Counts the work and the memory of a rehearsal on the meta device.
class DryRun final : public Rehearsal {
 public:
  struct Calls {
    std::optional<Shape> output_shape;
    double flops = 0;
  };

  Tensor forward(Layer& layer, Tensor x) override {
    const double before = flops;
    Tensor y = layer.forward(std::move(x));
    Calls& own = calls[&layer];
    if (y.defined()) own.output_shape = y.shape();
    own.flops += flops - before;
    return y;
  }

  Results dispatch(const Op& op, std::span<Tensor> inputs,
                   std::span<const Tensor> destinations) override {
    std::vector<Tensor> targets(destinations.begin(), destinations.end());
    redirect(inputs, targets, op.traits.elementwise);
    Results results = Rehearsal::dispatch(op, inputs, targets);
    count(flops_of(op, inputs, results, targets));
    return results;
  }

  void launch(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
              std::span<const Tensor> outputs) override {
    Rehearsal::launch(kernel, device, inputs, outputs);
    count(flops_of(kernel, inputs, outputs));
  }

  void count(double more_flops) {
    flops += more_flops;
    peak_bytes = std::max(peak_bytes, meta_bytes());
  }

  double flops = 0;
  int64_t peak_bytes = 0;
  std::map<const Module*, Calls> calls;

 private:
  /// A member that is reached through another handle gives way to its stand-in. Any other real
  /// tensor, such as a constant, goes to the meta device when it meets a tensor there.
  void redirect(std::span<Tensor> inputs, std::span<Tensor> targets,
                bool takes_host_scalars) const {
    const auto replace_each = [&](const auto& replacement) {
      for (const std::span<Tensor> tensors : {inputs, targets}) {
        for (Tensor& tensor : tensors) {
          if (!tensor.defined()) continue;
          if (Tensor other = replacement(tensor); other.defined()) tensor = std::move(other);
        }
      }
    };
    replace_each([&](const Tensor& tensor) { return stand_in_for(tensor); });
    if (std::ranges::none_of(inputs, is_meta) && std::ranges::none_of(targets, is_meta)) return;
    replace_each([&](const Tensor& tensor) {
      const bool may_stay = takes_host_scalars && tensor.dim() == 0 && tensor.device().is_cpu();
      return is_meta(tensor) || may_stay ? Tensor() : meta_twin(tensor);
    });
  }
};

/// The elements of the distinct parameters among `members`.
int64_t count_parameters(std::span<const MemberVisitor::Entry> members, bool only_trainable) {
  std::set<const TensorImpl*> seen;
  int64_t count = 0;
  for (const auto& [key, tensor, role, member] : members) {
    if (role != MemberVisitor::Role::parameter || !seen.insert(&impl(tensor)).second) continue;
    if (!only_trainable || tensor.requires_grad()) count += tensor.numel();
  }
  return count;
}

void add_rows(Summary& summary, const Module& model, DryRun& run) {
  const MemberVisitor found(model);
  for (const auto& [key, module, depth, first, end] : found.modules) {
    const auto& [output_shape, flops] = run.calls[module];
    const auto own = std::span(found.tensors).subspan(first, end - first);
    summary.rows.push_back({key, detail::class_name(*module), depth, output_shape,
                            count_parameters(own, false), flops});
  }
  summary.parameters = count_parameters(found.tensors, false);
  summary.trainable_parameters = count_parameters(found.tensors, true);
}

std::string with_commas(int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3)
    digits.insert(static_cast<size_t>(at), ",");
  return digits;
}

}  // namespace

Summary summary(Module& model, const std::function<Tensor()>& forward,
                const SummaryOptions& options) {
  if (options.optimizer_states < 0 || options.optimizer_states > 100) {
    fail<Error>("summary: optimizer_states is {}; it must be from 0 to 100",
                options.optimizer_states);
  }
  // All threads share the meta device's count of bytes.
  static constinit ForkSafeMutex one_at_a_time;
  static constinit thread_local bool has_turn = false;
  const auto turn = has_turn ? std::unique_lock<ForkSafeMutex>() : std::unique_lock(one_at_a_time);
  const ScopedValue nested_calls_pass(has_turn, true);
  const DeviceScope on_meta(Device::meta());
  const int64_t bytes_before = meta_bytes();

  Summary result;
  DryRun run;
  std::vector<Tensor> trained;
  const auto stand_in = [&](const MemberVisitor::Entry& member) {
    Tensor twin = meta_twin(member.tensor);
    if (twin.requires_grad()) trained.push_back(twin);
    return twin;
  };
  run.run(model, stand_in, [&] {
    result.model_bytes = meta_bytes() - bytes_before;
    std::vector<Tensor> optimizer_state;
    for (const Tensor& parameter : trained) {
      for (int i = 0; i < options.optimizer_states; ++i) {
        optimizer_state.push_back(meta_twin(parameter));
      }
    }
    run.count(0);

    const Tensor output = forward();
    if (!output.defined()) fail_undefined("summary");
    result.forward_flops = run.flops;
    run.calls[&model] = {output.shape(), run.flops};
    if (!output.requires_grad() || trained.empty()) return;
    // Unlike `backward`, this leaves no gradient on a tensor that is not a member.
    static_cast<void>(
        grad({output}, trained, {.grad_outputs = {ones_like(output)}, .allow_unused = true}));
    result.backward_flops = run.flops - result.forward_flops;
  });
  result.peak_bytes = run.peak_bytes - bytes_before;
  add_rows(result, model, run);
  return result;
}

Summary summary(Layer& model, const Tensor& example, const SummaryOptions& options) {
  // A training loop holds on to its batch until the step is over.
  Tensor batch;
  return summary(model, [&] { return model(batch = meta_twin(example.detach())); }, options);
}

std::string to_string(const Summary& summary) {
  std::vector<std::vector<std::string>> cells{
      {"Module", "Type", "Output", "Parameters", "Forward"}};
  for (const auto& [key, type, depth, output_shape, parameters, flops] : summary.rows) {
    cells.push_back(
        {depth == 0 ? "(model)" : std::string(2 * static_cast<size_t>(depth), ' ') + key, type,
         output_shape ? to_string(*output_shape) : "",
         parameters > 0 ? with_commas(parameters) : "",
         flops > 0 ? with_si_prefix(flops, "FLOP") : ""});
  }
  const auto bytes = [](int64_t count) { return with_si_prefix(static_cast<double>(count), "B"); };
  return format_table(std::move(cells), 3) +
         text("\nParameters: {}, of which {} are trained\n", with_commas(summary.parameters),
              with_commas(summary.trainable_parameters)) +
         text("Work: {} forward, {} backward\n", with_si_prefix(summary.forward_flops, "FLOP"),
              with_si_prefix(summary.backward_flops, "FLOP")) +
         text("Memory: {} for the model, {} at the peak of a training step\n",
              bytes(summary.model_bytes), bytes(summary.peak_bytes));
}

std::ostream& operator<<(std::ostream& out, const Summary& summary) {
  return out << to_string(summary);
}

}  // namespace weft::nn
