#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <utility>

#include "core/layout.h"
#include "core/ref.h"
#include "core/storage.h"
#include "weft/core/tensor.h"

namespace weft {

/// What made a tensor. Core only keeps it alive; the dispatch floor's `Node` is the real thing.
class History : public Counted {
 public:
  virtual void destroy() = 0;

 protected:
  virtual ~History() = default;
};

/// Where a tensor's gradient goes: to one output of a graph node.
struct Edge {
  Ref<History> target;
  int output = 0;
};

namespace detail {

/// What `Tensor` handles share.
struct TensorImpl final : Counted, View {
  TensorImpl(const Layout& layout, Device where) : View{layout, nullptr, where} {}

  /// Puts the first element `start` elements into `bytes`.
  void place(Ref<Storage> bytes, int64_t start) {
    storage = std::move(bytes);
    offset = start;
    data = storage->data() == nullptr ? nullptr : storage->data() + offset * element_size(dtype);
    packings = storage->packings.get();
  }

  /// Whether the elements may be written, and nothing else can see them: no other tensor, view or
  /// graph, and no lender.
  [[nodiscard]] bool is_sole_owner() const;

  /// Throws in the name of `op` if the tensor is read-only.
  void require_writable(std::string_view op) const;

  /// Whether the storage holds these elements and no more.
  [[nodiscard]] bool fills_storage() const {
    return storage->bytes() == static_cast<size_t>(numel() * element_size(dtype));
  }

  /// Whether it still shares its storage with a base, which a module's `to()` may have moved.
  [[nodiscard]] bool is_view() const;

  /// Whether a tracked write has changed the base since this view got its history.
  [[nodiscard]] bool has_stale_history() const;

  Ref<Storage> storage;
  int64_t offset = 0;
  Edge history;

  /// For a view: the tensor that it, or the view it was taken from, was first taken from.
  Tensor base;
  /// How many tracked writes a base has had, or a view has caught up with.
  uint64_t rewrites = 0;
  /// Set on a base by its first tracked write: gives a view of it an up-to-date history.
  void (*renew_view)(const Tensor& view) = nullptr;

  /// 0 until it is first asked for.
  std::atomic<uint64_t> id = 0;

  bool requires_grad = false;
  /// Views and aliases inherit it.
  bool read_only = false;
  /// A view taken while grad mode was off, which never joins its base's graph.
  bool is_untracked_view = false;
  /// A C++ number in an `Operand`, which promotes more weakly than any tensor.
  bool is_number = false;
};

struct TensorAccess {
  static TensorImpl* pointer(const Tensor& tensor) { return tensor.impl_; }
  static Tensor adopt(TensorImpl* impl) {
    Tensor tensor;
    tensor.impl_ = impl;
    return tensor;
  }
  static Tensor& unwrap(Operand& operand) { return operand.tensor_; }
};

}  // namespace detail

using detail::TensorImpl;

[[noreturn]] void fail_undefined(std::string_view op);

/// The inside of a tensor. Throws in the name of `op` if the tensor is absent.
[[nodiscard]] inline TensorImpl& impl(const Tensor& tensor, std::string_view op = "Tensor") {
  TensorImpl* const pointer = detail::TensorAccess::pointer(tensor);
  if (pointer == nullptr) fail_undefined(op);
  return *pointer;
}

/// Whether both handles are to one tensor.
[[nodiscard]] inline bool is_same(const Tensor& a, const Tensor& b) {
  return detail::TensorAccess::pointer(a) == detail::TensorAccess::pointer(b);
}

[[nodiscard]] inline Tensor unwrap(Operand&& operand) {
  return std::move(detail::TensorAccess::unwrap(operand));
}

/// A tensor that still has to be given storage.
[[nodiscard]] inline Tensor unplaced_tensor(const Layout& layout, Device device) {
  return detail::TensorAccess::adopt(new TensorImpl(layout, device));
}

/// A new tensor on the same elements, with no history and no base.
[[nodiscard]] Tensor alias(const TensorImpl& original);

}  // namespace weft
