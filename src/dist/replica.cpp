#include "dist/replica.h"

#include <bit>
#include <cmath>
#include <exception>

#include "core/fail.h"
#include "dist/bucket.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"

namespace weft::dist {
namespace {

bool same_values(const Tensor& a, const Tensor& b) {
  return all((a == b) | (isnan(a) & isnan(b))).item<bool>();
}

/// Gives `tensors` the values that they have on rank 0. Returns the name of one that is frozen and
/// has other values, if there is any.
std::string take_from_first_rank(Group& group, const NamedTensors& tensors, double bucket_bytes) {
  struct Member {
    std::string_view name;
    Tensor tensor;
    int64_t offset;
  };
  std::vector<Bucket> buckets;
  std::vector<std::vector<Member>> members;
  for (const auto& [name, tensor] : tensors) {
    if (tensor.numel() == 0) continue;
    const auto [bucket, offset] = Bucket::add(buckets, tensor, bucket_bytes);
    members.resize(buckets.size());
    members[bucket].push_back({name, tensor, offset});
  }

  const NoGrad unrecorded;
  std::string unwritable;
  for (size_t i = 0; i < buckets.size(); ++i) {
    // Moved out, so that only one bucket has memory at a time.
    Bucket bucket = std::move(buckets[i]);
    if (group.rank() == 0) {
      for (const auto& [name, tensor, offset] : members[i]) {
        bucket.view_like(tensor, offset).copy_(tensor);
      }
    }
    group.transport(bucket.device(), Lane::calls).broadcast(bucket.values(), 0);
    if (group.rank() == 0) continue;
    for (const auto& [name, tensor, offset] : members[i]) {
      const Tensor values = bucket.view_like(tensor, offset);
      if (!inside(tensor).read_only && !inside(tensor).overlaps_itself()) {
        tensor.copy_(values);
      } else if (unwritable.empty() && !same_values(tensor, values)) {
        unwritable = name;
      }
    }
  }
  return unwritable;
}

}  // namespace

std::string list_tensors(Group& group, std::string_view op, std::string_view role,
                         const NamedTensors& tensors) {
  std::string lines;
  for (const auto& [name, tensor] : tensors) {
    if (tensor.device().is_meta()) {
      fail<DeviceError>("{}: {} \"{}\" is on the meta device; load its values first", op, role,
                        name);
    }
    group.check_device(op, tensor.device());
    lines += text("has {} \"{}\" of {}", role, name, describe(tensor));
    if (!tensor.is_contiguous()) lines += text(" with strides {}", tensor.strides());
    if (role == "parameter" && !tensor.requires_grad()) lines += " without requires_grad";
    lines += '\n';
  }
  return lines;
}

}  // namespace weft::dist

namespace weft::detail {

Replica::Replica(dist::Group& group, nn::Module& wrapped,
                 const dist::DistributedDataParallelOptions& chosen)
    : module(wrapped), options(chosen) {
  constexpr std::string_view op = "DistributedDataParallel";
  if (!(options.bucket_cap_mb >= 0)) {
    fail<Error>("{}: bucket_cap_mb is {}; it must be 0 or more", op, options.bucket_cap_mb);
  }
  NamedTensors tensors = module.named_parameters();
  const NamedTensors buffers = module.named_buffers();
  group.agreement().require(
      op, text("makes a {} with broadcast_buffers {} and bucket_cap_mb {}\n{}{}", op,
               options.broadcast_buffers, options.bucket_cap_mb,
               list_tensors(group, op, "parameter", tensors),
               list_tensors(group, op, "buffer", buffers)));
  if (group.size() == 1) return;

  for (const auto& [name, buffer] : buffers) tensors.set(name, buffer);
  std::string unwritable;
  group.exchange([&] {
    unwritable = group.ranks().first_of(dist::take_from_first_rank(group, tensors, bucket_bytes()));
  });
  if (!unwritable.empty()) {
    fail<Error>(
        "{}: the ranks differ in the values of \"{}\", which cannot be written; give it the same "
        "values on every rank, or freeze it later",
        op, unwritable);
  }
  last_stamps_ = buffer_stamps();
}

void Replica::check_weights(dist::Group& group) {
  if (!std::has_single_bit(++passes_)) return;
  // Machines with different instruction sets round differently.
  constexpr double tolerance = 1e-4;
  const NamedTensors parameters = module.named_parameters();
  std::vector<double> own(parameters.size());
  std::string complaint;
  // A read may throw a GPU's deferred error. The other ranks have to hear of it, not wait.
  std::exception_ptr error;
  try {
    for (size_t i = 0; const auto& [name, parameter] : parameters) {
      own[i++] = sum(abs(parameter.to(dist::accumulator_of(parameter.dtype())))).item<double>();
    }
  } catch (const Error&) {
    error = std::current_exception();
    complaint = text("rank {} could not read its weights", group.rank());
  }
  group.exchange([&] {
    std::vector<double> first = own;
    group.ranks().broadcast(first.data(), first.size() * sizeof(double), 0);
    for (size_t i = 0; const auto& [name, parameter] : parameters) {
      if (complaint.empty() && std::abs(own[i] - first[i]) > tolerance * first[i]) {
        complaint = text("rank {} has other values in \"{}\" than rank 0", group.rank(), name);
      }
      ++i;
    }
    complaint = group.ranks().first_of(complaint);
  });
  if (error) std::rethrow_exception(error);
  if (complaint.empty()) return;
  fail<Error>(
      "backward: the ranks differ: {}; every rank has to load the same checkpoint, and make the "
      "same updates",
      complaint);
}

NamedTensors Replica::shared_buffers() const {
  return options.broadcast_buffers ? module.named_buffers() : NamedTensors();
}

std::vector<Replica::Stamp> Replica::buffer_stamps() const {
  std::vector<Stamp> stamps;
  for (const auto& [name, buffer] : shared_buffers()) {
    stamps.emplace_back(buffer.id(), dist::inside(buffer).storage->version());
  }
  return stamps;
}

// Constants such as masks are left alone: they can be large, and another graph may have saved them.
void Replica::refresh_buffers(dist::Group& group) {
  const std::vector<Stamp> stamps = buffer_stamps();
  if (stamps.empty()) return;
  std::vector<unsigned char> written(stamps.size());
  for (size_t i = 0; i < stamps.size(); ++i) {
    written[i] = i >= last_stamps_.size() || stamps[i] != last_stamps_[i] ? 1 : 0;
  }
  group.ranks().any(written);

  NamedTensors stale;
  for (size_t i = 0; const auto& [name, buffer] : shared_buffers()) {
    if (written[i++] != 0) stale.set(name, buffer);
  }
  dist::take_from_first_rank(group, stale, bucket_bytes());
  last_stamps_ = buffer_stamps();
}

}  // namespace weft::detail
