#include "weft/nn/module.h"

#include <optional>
#include <set>

#include "autograd/leaf.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "nn/member_visitor.h"

namespace weft::nn {
namespace {

using detail::MemberVisitor;
using Entry = MemberVisitor::Entry;

std::vector<Entry> distinct_parameters(const Module& module) {
  MemberVisitor found(module);
  std::set<const TensorImpl*> seen;
  std::vector<Entry> parameters;
  for (Entry& entry : found.tensors) {
    if (entry.role == MemberVisitor::Role::parameter && seen.insert(&impl(entry.tensor)).second) {
      parameters.push_back(std::move(entry));
    }
  }
  return parameters;
}

void convert(const Module& module, std::optional<Device> device, std::optional<DType> dtype) {
  if (dtype && !is_floating_point(*dtype)) {
    fail<DTypeError>("to: a module takes a floating-point dtype, not {}", *dtype);
  }
  const MemberVisitor found(module);
  for (const auto& [key, tensor, role] : found.tensors) {
    const Device new_device = device.value_or(tensor.device());
    const DType new_dtype = dtype && is_floating_point(tensor.dtype()) ? *dtype : tensor.dtype();
    if (new_device == tensor.device() && new_dtype == tensor.dtype()) continue;
    if (tensor.device().is_meta() && !new_device.is_meta()) {
      fail<DeviceError>(
          "to: \"{}\" is on the meta device, so it has no values to move to {}; "
          "give it some with load_state_dict",
          key, new_device);
    }
    replace_elements(tensor, tensor.detach().to(new_device, new_dtype));
  }
}

}  // namespace

void Module::members(Members& /*m*/) {}

std::vector<Tensor> Module::parameters() const {
  std::vector<Tensor> parameters;
  for (Entry& entry : distinct_parameters(*this)) parameters.push_back(std::move(entry.tensor));
  return parameters;
}

NamedTensors Module::named_parameters() const {
  NamedTensors parameters;
  for (Entry& entry : distinct_parameters(*this)) parameters.set(entry.key, entry.tensor);
  return parameters;
}

void Module::to(Device device) { convert(*this, device, {}); }
void Module::to(DType dtype) { convert(*this, {}, dtype); }
void Module::to(Device device, DType dtype) { convert(*this, device, dtype); }

void Module::zero_grad() {
  for (const Tensor& parameter : parameters()) parameter.set_grad({});
}

void Module::train(bool mode) {
  const MemberVisitor found(*this);
  for (Module* const module : found.modules) module->training_ = mode;
}

}  // namespace weft::nn
