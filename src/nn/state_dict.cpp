#include "nn/state_dict.h"

#include <optional>
#include <set>
#include <string_view>

#include "autograd/leaf.h"
#include "core/fail.h"
#include "core/misfit.h"
#include "core/tensor_impl.h"
#include "nn/member_visitor.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"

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

/// Older weights have a batch norm's statistics but not its count of batches. If `key` is such a
/// count, this is the device of the statistics.
std::optional<Device> device_of_omitted_count(const std::string& key, const NamedTensors& state) {
  const std::string owner = key.substr(0, key.rfind('.') + 1);
  if (key != owner + "num_batches_tracked" || state.contains(key)) return std::nullopt;
  const std::string mean_key = owner + "running_mean";
  if (!state.contains(mean_key) || !state.at(mean_key).defined()) return std::nullopt;
  return state.at(mean_key).device();
}

IncompatibleKeys compare_keys(const MemberVisitor& found, const NamedTensors& state) {
  std::set<std::string_view> keys;
  std::set<const TensorImpl*> supplied;
  for (const auto& [key, tensor, role, member] : found.tensors) {
    keys.insert(key);
    if (state.contains(key) || device_of_omitted_count(key, state)) supplied.insert(&impl(tensor));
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

bool holds_already(const Tensor& tensor, const Tensor& value) {
  if (tensor.device().is_meta()) return value.device().is_meta();
  const Tensor given = value.detach().to(tensor.device(), tensor.dtype());
  return all(logical_or(tensor == given, logical_and(isnan(tensor), isnan(given)))).item<bool>();
}

}  // namespace

IncompatibleKeys check_state(const Module& module, const NamedTensors& state, bool strict) {
  const MemberVisitor found = saved_members(module);
  IncompatibleKeys keys = compare_keys(found, state);
  const IncompatibleKeys refused = strict ? keys : IncompatibleKeys();
  Misfit{refused.missing_keys, refused.unexpected_keys, describe_misshapen(found, state)}
      .require_none(
          "module",
          "for a layer of a new size, load first and then replace it; or erase() its keys, "
          "and pass {.strict = false}");

  for (const auto& [key, tensor, role, member] : found.tensors) {
    if (tensor.is_frozen() && state.contains(key) && !holds_already(tensor, state.at(key))) {
      fail<Error>(
          "load_state_dict: \"{}\" is frozen and the state has other values for it, so nothing was "
          "loaded; load before freeze()",
          key);
    }
  }
  return keys;
}

void load_checked_state(const Module& module, const NamedTensors& state) {
  const NoGrad no_grad;
  const MemberVisitor found = saved_members(module);
  for (const auto& [key, tensor, role, member] : found.tensors) {
    if (tensor.is_frozen()) continue;
    if (const std::optional<Device> device = device_of_omitted_count(key, state);
        device && tensor.device().is_meta()) {
      replace_elements(tensor, zeros(tensor.shape(), {.dtype = tensor.dtype(), .device = device}));
    }
    if (!state.contains(key)) continue;
    const Tensor value = state.at(key);
    if (tensor.device().is_meta()) {
      replace_elements(tensor, value.to(tensor.dtype()).clone());
    } else {
      tensor.copy_(value.to(tensor.device()));
    }
  }
}

NamedTensors Module::state_dict() const {
  const MemberVisitor found = saved_members(*this);
  NamedTensors state;
  for (const auto& [key, tensor, role, member] : found.tensors) state.set(key, tensor.detach());
  return state;
}

IncompatibleKeys Module::load_state_dict(const NamedTensors& state,
                                         const LoadStateDictOptions& options) {
  if (frozen_) {
    fail<Error>("load_state_dict: this {} is frozen; load before freeze(), or into a new one",
                detail::class_name(*this));
  }
  IncompatibleKeys keys = check_state(*this, state, options.strict);
  load_checked_state(*this, state);
  return keys;
}

}  // namespace weft::nn
