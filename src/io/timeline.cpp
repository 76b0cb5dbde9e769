#include "io/timeline.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "dispatch/flops.h"

namespace weft::detail {
namespace {

#define WEFT_NAME(name) #name,
constexpr std::array kernel_names{WEFT_KERNELS(WEFT_NAME)};
#undef WEFT_NAME

std::string shapes_of(std::span<const Tensor> inputs) {
  // An optimiser's step has an input for each parameter.
  constexpr size_t most_shown = 6;
  std::string shapes;
  for (const Tensor& input : inputs.first(std::min(inputs.size(), most_shown))) {
    if (input.defined()) shapes += text("{}{}", shapes.empty() ? "" : " ", input.shape());
  }
  return inputs.size() > most_shown ? shapes + " ..." : shapes;
}

}  // namespace

class Timeline::Scope {
 public:
  Scope(Timeline& timeline, Kind kind, std::string_view name, std::span<const Tensor> inputs = {})
      : timeline_(timeline), event_(timeline.open(kind, name, inputs)) {}
  ~Scope() { timeline_.close(event_); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  void count(double flops) { timeline_.events_[event_].flops += flops; }

 private:
  Timeline& timeline_;
  size_t event_;
};

int64_t Timeline::now() const {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - origin_).count();
}

std::string_view Timeline::kept(std::string_view words) {
  const auto found = words_.find(words);
  return found != words_.end() ? *found : *words_.emplace(words).first;
}

size_t Timeline::open(Kind kind, std::string_view name, std::span<const Tensor> inputs) {
  const std::string_view shapes = record_shapes_ ? kept(shapes_of(inputs)) : "";
  events_.push_back({kept(name), shapes, kind, current_, now()});
  return current_ = events_.size() - 1;
}

void Timeline::close(size_t event) noexcept {
  // An event that is already closed is not among those that enclose the current one.
  size_t enclosing = current_;
  while (enclosing != no_parent && enclosing != event) enclosing = events_[enclosing].parent;
  if (enclosing == no_parent) return;

  const int64_t end = now();
  while (current_ != events_[event].parent) {
    Event& closed = events_[current_];
    closed.duration = end - closed.start;
    current_ = closed.parent;
    if (current_ != no_parent) events_[current_].flops += closed.flops;
  }
}

void Timeline::close_all() noexcept {
  while (current_ != no_parent) close(current_);
}

void Timeline::note_device(Device device) {
  if (!device.is_cuda() || std::ranges::count(gpus_, device) > 0) return;
  // What was queued before the profiler began is no op's time.
  synchronize(device);
  gpus_.push_back(device);
}

void Timeline::note_devices(std::span<const Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    if (tensor.defined()) note_device(impl(tensor).device);
  }
}

void Timeline::wait_for_devices() const {
  for (const Device gpu : gpus_) synchronize(gpu);
}

Results Timeline::dispatch(const Op& op, std::span<Tensor> inputs,
                           std::span<const Tensor> destinations) {
  note_devices(inputs);
  note_devices(destinations);
  if (op.traits.device != nullptr) note_device(*op.traits.device);

  Scope scope(*this, Kind::op, op.traits.name, inputs);
  Results results = dispatch_unobserved(op, inputs, destinations);
  if (!op.traits.is_view) wait_for_devices();
  scope.count(flops_of(op, inputs, results, destinations));
  return results;
}

void Timeline::launch(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
                      std::span<const Tensor> outputs) {
  note_device(device);
  Scope scope(*this, Kind::op, kernel_names[kernel.index()], inputs);
  launch_unobserved(kernel, device, inputs, outputs);
  wait_for_devices();
  scope.count(flops_of(kernel, inputs, outputs));
}

void Timeline::derive(std::string_view op, FunctionRef<void()> step) {
  // A custom function's backward could destroy the profiler.
  const std::shared_ptr<Timeline> alive = shared_from_this();
  const Scope scope(*this, Kind::backward, text("{} backward", op));
  step();
}

}  // namespace weft::detail
