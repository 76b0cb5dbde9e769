#include "dispatch/apply.h"

#include <algorithm>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/scoped_value.h"
#include "core/thread_state.h"
#include "dispatch/anomaly.h"
#include "dispatch/backend.h"
#include "dispatch/observer.h"

namespace weft {
namespace {

/// The one device that the tensors are on.
Device common_device(const Op& op, std::span<const Tensor> inputs,
                     std::span<const Tensor> destinations) {
  const View* first = nullptr;
  const auto meet = [&](const View& view) {
    if (first == nullptr) {
      first = &view;
    } else if (first->device != view.device) {
      fail<DeviceError>("{}: got tensors on {} and on {}; move them to one device with to()",
                        op.traits.name, first->device, view.device);
    }
  };
  for (const Tensor& destination : destinations) meet(impl(destination, op.traits.name));
  for (const Tensor& input : inputs) {
    if (!input.defined()) continue;
    const View& view = impl(input);
    const bool host_scalar = op.traits.elementwise && view.rank() == 0 && view.device.is_cpu();
    if (!host_scalar) meet(view);
  }
  return first != nullptr ? first->device : Device::cpu();
}

void give_new_storage(TensorImpl& result) {
  const auto bytes = static_cast<size_t>(result.extent() * element_size(result.dtype));
  result.place(Ref(new Storage(backend_for(result.device), result.device, bytes)), 0);
}

/// Lets `result` take over the memory of an input that nothing can see after this op. An input
/// that the op has saved has a second owner by now.
bool take_dying_storage(TensorImpl& result, std::span<const Tensor> inputs) {
  for (const Tensor& input : inputs) {
    const TensorImpl& candidate = impl(input);
    if (candidate.owners() == 1 && candidate.is_sole_owner() && candidate.dtype == result.dtype &&
        candidate.device == result.device && same_order(candidate, result) &&
        candidate.fills_storage()) {
      candidate.storage->stands_in_for_view = false;
      result.place(candidate.storage, 0);
      return true;
    }
  }
  return false;
}

[[gnu::noinline]] void place_view(TensorImpl& view, const Tensor& source) {
  const TensorImpl& from = impl(source);
  // An empty view may start past the end, where no pointer may point.
  view.place(from.storage, from.offset + (view.numel() == 0 ? 0 : view.offset));
  view.base = from.is_view() ? from.base : source;
  view.read_only = from.read_only;
  view.rewrites = impl(view.base).rewrites;
  view.is_untracked_view = from.is_untracked_view || !thread_state.grad_enabled;
}

/// Whether writing `destination` element by element could change `input` before it is read.
bool would_clobber(const TensorImpl& destination, const TensorImpl& input) {
  if (destination.device != input.device || destination.data == nullptr) return false;
  if (destination.data == input.data && same_order(destination, input)) return false;
  const auto end = [](const View& view) {
    return view.data + view.extent() * element_size(view.dtype);
  };
  return std::less{}(destination.data, end(input)) && std::less{}(input.data, end(destination));
}

void check_fits(std::string_view op, const Layout& result, const Layout& destination) {
  if (result.shape != destination.shape) {
    fail<ShapeError>("{}: cannot write a result of shape {} into a tensor of shape {}", op,
                     result.shape, destination.shape);
  }
  if (category(result.dtype) > category(destination.dtype)) {
    fail<DTypeError>("{}: cannot write a {} result into a tensor of {}; convert it with to()", op,
                     result.dtype, destination.dtype);
  }
}

[[gnu::noinline]] void prepare_write(std::string_view op, std::span<Tensor> inputs,
                                     const Tensor& result, std::span<const Tensor> destinations) {
  for (const Tensor& destination : destinations) {
    const TensorImpl& target = impl(destination);
    target.require_writable(op);
    if (target.overlaps_itself()) {
      fail<ShapeError>(
          "{}: cannot write to shape {} with strides {}, whose elements share memory; "
          "clone() it first",
          op, target.shape, target.strides);
    }
  }
  if (result.defined()) {
    const TensorImpl& target = impl(destinations[0]);
    check_fits(op, impl(result), target);
    for (Tensor& input : inputs) {
      if (!input.defined() || !would_clobber(target, impl(input))) continue;
      Tensor copy = allocate(dense_like(impl(input), input.dtype()), target.device);
      launch_unobserved(kernel::Copy{}, target.device, {&input, 1}, {&copy, 1});
      input = std::move(copy);
    }
  }
  for (const Tensor& destination : destinations) impl(destination).storage->note_write();
}

void run_kernel(const Op& op, const Inputs& described, Device device,
                std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  // The inputs are read first, since the kernel may write over them.
  const bool watched = thread_state.detects_anomaly && !inputs.empty() && !any_nan(inputs);
  launch_unobserved(op.kernel(described), device, inputs, outputs);
  if (watched && any_nan(outputs)) {
    fail<AutogradError>("{}: made a NaN in a result of shape {}, from inputs that had none",
                        op.traits.name, impl(outputs[0]).shape);
  }
}

}  // namespace

Tensor allocate(const Layout& layout, Device device) {
  Tensor tensor = unplaced_tensor(layout, device);
  give_new_storage(impl(tensor));
  return tensor;
}

void launch_unobserved(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
                       std::span<const Tensor> outputs) {
  const Backend* const backend = backend_for(device);
  const auto has_elements = [](const Tensor& output) {
    return output.defined() && impl(output).numel() > 0;
  };
  if (backend == nullptr || std::ranges::none_of(outputs, has_elements)) return;

  std::array<const View*, 8> few;
  const size_t count = inputs.size() + outputs.size();
  const Scratch<const View*> many(count > few.size() ? static_cast<int64_t>(count) : 0);
  const View** const views = count > few.size() ? many.data() : few.data();
  const View** const first_output =
      std::transform(inputs.begin(), inputs.end(), views, detail::TensorAccess::pointer);
  std::transform(outputs.begin(), outputs.end(), first_output, detail::TensorAccess::pointer);
  backend->launch(device, kernel, Views({views, inputs.size()}),
                  Views({first_output, outputs.size()}));
}

Results dispatch(const Op& op, std::span<Tensor> inputs, std::span<const Tensor> destinations) {
  if (OpObserver* const observer = thread_state.observer) [[unlikely]] {
    return observer->dispatch(op, inputs, destinations);
  }
  const Op::Traits& traits = op.traits;
  const Inputs described(traits.name, inputs);
  const Device source = common_device(op, inputs, destinations);
  const Device target = traits.device != nullptr ? *traits.device : source;
  Results results = op.infer(described, target);

  if (!destinations.empty()) {
    prepare_write(traits.name, inputs, results[0], destinations);
    run_kernel(op, described, target, inputs, destinations);
    return {};
  }

  const Ref<OpNode> node = OpNode::start(op, inputs, results);
  if (traits.is_view) {
    place_view(impl(results[0]), inputs[0]);
  } else {
    for (const Tensor& result : results) {
      if (!result.defined()) break;
      if (!traits.elementwise || !take_dying_storage(impl(result), inputs)) {
        give_new_storage(impl(result));
      }
    }
    // A transfer runs on the side that is not the host.
    run_kernel(op, described, target.is_cpu() ? source : target, inputs, results);
  }
  if (node) node->finish(results);
  return results;
}

void launch(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
            std::span<const Tensor> outputs) {
  if (OpObserver* const observer = thread_state.observer) [[unlikely]] {
    observer->launch(kernel, device, inputs, outputs);
  } else {
    launch_unobserved(kernel, device, inputs, outputs);
  }
}

Results dispatch_unobserved(const Op& op, std::span<Tensor> inputs,
                            std::span<const Tensor> destinations) {
  const ScopedValue unobserved(thread_state.observer, nullptr);
  return dispatch(op, inputs, destinations);
}

}  // namespace weft
