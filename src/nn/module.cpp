#include "weft/nn/module.h"

#include <optional>
#include <set>

#include "autograd/leaf.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "core/thread_state.h"
#include "nn/member_visitor.h"
#include "nn/rehearsal.h"
#include "ops/ownership.h"

namespace weft::nn {
namespace {

using detail::MemberVisitor;
using Entry = MemberVisitor::Entry;

enum class Kind : uint8_t { parameters, buffers };

std::vector<Entry> distinct(const Module& module, Kind kind) {
  MemberVisitor found(module);
  std::set<const TensorImpl*> seen;
  std::vector<Entry> entries;
  for (Entry& entry : found.tensors) {
    const bool is_parameter = entry.role == MemberVisitor::Role::parameter;
    if (is_parameter == (kind == Kind::parameters) && seen.insert(&impl(entry.tensor)).second) {
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

std::vector<Tensor> unnamed(const std::vector<Entry>& entries) {
  std::vector<Tensor> tensors;
  tensors.reserve(entries.size());
  for (const Entry& entry : entries) tensors.push_back(entry.tensor);
  return tensors;
}

NamedTensors named(const std::vector<Entry>& entries) {
  NamedTensors tensors;
  for (const Entry& entry : entries) tensors.set(entry.key, entry.tensor);
  return tensors;
}

void convert(const Module& module, std::optional<Device> device, std::optional<DType> dtype) {
  if (dtype && !is_floating_point(*dtype)) {
    fail<DTypeError>("to: a module takes a floating-point dtype, not {}", *dtype);
  }
  const MemberVisitor found(module);
  for (const Entry& entry : found.tensors) {
    if (entry.tensor.device().is_meta() && device && !device->is_meta()) {
      fail<DeviceError>(
          "to: \"{}\" is on the meta device, so it has no values to move to {}; "
          "give it some with load_state_dict",
          entry.key, *device);
    }
  }
  for (const Entry& entry : found.tensors) {
    const Tensor& tensor = entry.tensor;
    const Device new_device = device.value_or(tensor.device());
    const DType new_dtype = dtype && is_floating_point(tensor.dtype()) ? *dtype : tensor.dtype();
    if (new_device == tensor.device() && new_dtype == tensor.dtype()) continue;
    Tensor values = tensor.detach().to(new_device, new_dtype);
    const bool stays_frozen = tensor.is_frozen() && !tensor.requires_grad();
    replace_elements(tensor, stays_frozen ? std::move(values).freeze() : values);
  }
}

/// Freezes `tensor` as every handle to it sees it. It is copied only if a view or an alias could
/// still write to it.
void freeze_in_place(const Tensor& tensor) {
  TensorImpl& self = impl(tensor);
  if (self.storage->owners() == 1 && !self.read_only && !self.storage->is_borrowed()) {
    seal(self);
    self.requires_grad = false;
    self.history = {};
    return;
  }
  const Tensor values = tensor.freeze();
  self.requires_grad = false;
  replace_elements(tensor, values);
}

template <class Failure>
[[noreturn]] void refuse_to_thaw(std::string_view op, const Module& module) {
  fail<Failure>(
      "{}: this {} is frozen for good; load its state_dict() into a new one, or pause its training "
      "with requires_grad_(false) and eval() instead of freeze()",
      op, detail::class_name(module));
}

}  // namespace

void Module::members(Members& /*m*/) {}

std::string Module::extra_repr() const { return {}; }

std::vector<Tensor> Module::parameters() const {
  return unnamed(distinct(*this, Kind::parameters));
}
NamedTensors Module::named_parameters() const { return named(distinct(*this, Kind::parameters)); }

std::vector<Tensor> Module::buffers() const { return unnamed(distinct(*this, Kind::buffers)); }
NamedTensors Module::named_buffers() const { return named(distinct(*this, Kind::buffers)); }

std::vector<Module*> Module::all_modules() {
  const MemberVisitor found(*this);
  std::set<const Module*> seen;
  std::vector<Module*> all;
  for (const auto& inner : found.modules) {
    if (seen.insert(inner.module).second) all.push_back(inner.module);
  }
  return all;
}

void Module::to(Device device) { convert(*this, device, {}); }
void Module::to(DType dtype) { convert(*this, {}, dtype); }
void Module::to(Device device, DType dtype) { convert(*this, device, dtype); }

void Module::zero_grad() {
  for (const Tensor& parameter : parameters()) parameter.set_grad({});
}

void Module::requires_grad_(bool requires_grad) {
  if (requires_grad && frozen_) refuse_to_thaw<AutogradError>("requires_grad_", *this);
  for (const Tensor& parameter : parameters()) {
    if (requires_grad && (parameter.is_frozen() || !is_floating_point(parameter.dtype()))) continue;
    parameter.requires_grad_(requires_grad);
    if (!requires_grad) parameter.set_grad({});
  }
}

void Module::train(bool mode) {
  if (mode && frozen_) refuse_to_thaw<Error>("train", *this);
  for (Module* const inner : all_modules()) {
    if (!inner->frozen_) inner->training_ = mode;
  }
}

void Module::freeze() {
  const MemberVisitor found(*this);
  for (const Entry& entry : found.tensors) freeze_in_place(entry.tensor);
  for (const auto& inner : found.modules) {
    inner.module->training_ = false;
    inner.module->frozen_ = true;
  }
}

Tensor Layer::operator()(Tensor x) {
  if (auto* const rehearsal = dynamic_cast<Rehearsal*>(thread_state.observer)) [[unlikely]] {
    return rehearsal->forward(*this, std::move(x));
  }
  return forward(std::move(x));
}

}  // namespace weft::nn
