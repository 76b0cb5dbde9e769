#include <set>
#include <string_view>

#include "autograd/leaf.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "nn/member_visitor.h"
#include "weft/core/grad_mode.h"
#include "weft/nn/module.h"

namespace weft::nn {
namespace {

using detail::MemberVisitor;

MemberVisitor saved_members(const Module& module) {
  MemberVisitor found(module);
  std::erase_if(found.tensors, [](const MemberVisitor::Entry& entry) {
    return entry.role == MemberVisitor::Role::transient_buffer;
  });
  return found;
}

IncompatibleKeys compare_keys(const MemberVisitor& found, const NamedTensors& state) {
  std::set<std::string_view> keys;
  std::set<const TensorImpl*> supplied;
  for (const auto& [key, tensor, role, member] : found.tensors) {
    keys.insert(key);
    if (state.contains(key)) supplied.insert(&impl(tensor));
  }

  IncompatibleKeys result;
  for (const auto& [key, tensor, role, member] : found.tensors) {
    if (!supplied.contains(&impl(tensor))) result.missing_keys.push_back(key);
  }
  for (const auto& [key, value] : state) {
    if (!keys.contains(key)) result.unexpected_keys.push_back(key);
  }
  return result;
}

std::vector<std::string> describe_misshapen(const MemberVisitor& found, const NamedTensors& state) {
  std::vector<std::string> misshapen;
  for (const auto& [key, tensor, role, member] : found.tensors) {
    if (!state.contains(key)) continue;
    const Tensor value = state.at(key);
    if (!value.defined()) fail<Error>("load_state_dict: \"{}\" is an undefined tensor", key);
    if (value.device().is_meta() && !tensor.device().is_meta()) {
      fail<DeviceError>("load_state_dict: \"{}\" is on the meta device, so it has no values", key);
    }
    if (value.shape() != tensor.shape()) {
      misshapen.push_back(
          text("{} is {} but the module's is {}", key, value.shape(), tensor.shape()));
    }
  }
  return misshapen;
}

/// A line of the error, or nothing if there are no items.
std::string listed(std::string_view heading, const std::vector<std::string>& items) {
  std::string line;
  for (const std::string& item : items) {
    line += line.empty() ? text("\n  {}: {}", heading, item) : text(", {}", item);
  }
  return line;
}

}  // namespace

NamedTensors Module::state_dict() const {
  const MemberVisitor found = saved_members(*this);
  NamedTensors state;
  for (const auto& [key, tensor, role, member] : found.tensors) state.set(key, tensor.detach());
  return state;
}

IncompatibleKeys Module::load_state_dict(const NamedTensors& state,
                                         const LoadStateDictOptions& options) {
  const MemberVisitor found = saved_members(*this);
  IncompatibleKeys keys = compare_keys(found, state);

  const std::string wrong_keys = options.strict ? listed("missing", keys.missing_keys) +
                                                      listed("unexpected", keys.unexpected_keys)
                                                : "";
  const std::string wrong_shapes = listed("misshapen", describe_misshapen(found, state));
  if (!wrong_keys.empty() || !wrong_shapes.empty()) {
    const std::string message =
        text("load_state_dict: the state does not fit the module, so nothing was loaded{}{}",
             wrong_keys, wrong_shapes);
    if (wrong_shapes.empty()) throw IndexError(message);
    throw ShapeError(message);
  }

  const NoGrad no_grad;
  for (const auto& [key, tensor, role, member] : found.tensors) {
    if (!state.contains(key)) continue;
    const Tensor value = state.at(key);
    if (tensor.device().is_meta()) {
      replace_elements(tensor, value.to(tensor.dtype()).clone());
    } else {
      tensor.copy_(value.to(tensor.device()));
    }
  }
  return keys;
}

}  // namespace weft::nn
