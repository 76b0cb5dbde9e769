#include "nn/rehearsal.h"

#include "core/scoped_value.h"
#include "core/thread_state.h"
#include "weft/core/grad_mode.h"

namespace weft::nn {
namespace {

using detail::MemberVisitor;

/// More than any one op draws.
constexpr uint64_t tape_length = 16;

/// Puts new streams in the place of those that were drawn, so that the tape never runs out.
void refill(RandomTape& tape) {
  for (; tape.next > 0; --tape.next) tape.streams[tape.next - 1].draw += tape_length;
}

/// Looks for the members anew, since `forward` may have moved them. One that it made, such as a
/// table that is filled on first use, becomes absent again.
void give_back(Module& model, const MemberVisitor& before) {
  std::map<std::string_view, const Tensor*> originals;
  for (const auto& entry : before.tensors) originals[entry.key] = &entry.tensor;
  const MemberVisitor after(model);
  for (const auto& entry : after.tensors) {
    const auto found = originals.find(entry.key);
    *entry.member = found != originals.end() ? *found->second : Tensor();
  }
}

}  // namespace

void Rehearsal::run(Module& model, StandIn stand_in, FunctionRef<void()> body) {
  for (uint64_t draw = 0; draw < tape_length; ++draw) tape_.streams.push_back({0, draw});
  tape_.replays = true;

  const ScopedValue observed(thread_state.observer, nullptr);
  const ScopedValue taped(thread_state.random_tape, &tape_);
  const EnableGrad recording;
  const MemberVisitor before(model);
  for (const auto& entry : before.tensors) {
    Tensor& twin = stand_ins_[&impl(entry.tensor)];
    if (!twin.defined()) twin = stand_in(entry);
  }
  for (const auto& entry : before.tensors) *entry.member = stand_in_for(entry.tensor);

  thread_state.observer = this;
  try {
    body();
  } catch (...) {
    give_back(model, before);
    throw;
  }
  give_back(model, before);
}

Tensor Rehearsal::stand_in_for(const Tensor& original) const {
  const auto found = stand_ins_.find(&impl(original));
  return found != stand_ins_.end() ? found->second : Tensor();
}

Results Rehearsal::dispatch(const Op& op, std::span<Tensor> inputs,
                            std::span<const Tensor> destinations) {
  refill(tape_);
  return dispatch_unobserved(op, inputs, destinations);
}

void Rehearsal::launch(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
                       std::span<const Tensor> outputs) {
  refill(tape_);
  launch_unobserved(kernel, device, inputs, outputs);
}

}  // namespace weft::nn
