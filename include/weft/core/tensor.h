#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/device.h"
#include "weft/core/dtype.h"
#include "weft/core/export.h"
#include "weft/core/index.h"
#include "weft/core/options.h"
#include "weft/core/scalar.h"
#include "weft/core/shape.h"

namespace weft {

class Generator;
class HookHandle;
class Index;
class Operand;
template <class T, int Rank>
class TypedView;

namespace detail {
struct IndexAccess;
struct TensorImpl;
struct TensorAccess;
}  // namespace detail

/// The order of a tensor's elements in memory. Its shape is the same in either.
enum class MemoryFormat : uint8_t {
  contiguous,     ///< Row-major.
  channels_last,  ///< [N, C, H, W] stored as N, H, W, C, as convolutions leave it.
};

struct AddOptions {
  detail::ByName _{};
  Scalar alpha = 1;  ///< Multiplies the second operand.
};

struct DrawOptions {
  detail::ByName _{};
  Generator* generator = nullptr;  ///< Null means the one that `manual_seed` seeds.
};

struct BackwardOptions {
  detail::ByName _{};
  /// Keeps the saved tensors, for another pass over the same graph. By default they are freed.
  std::optional<bool> retain_graph{};
};

/// A shared handle to a strided array. Copying the handle shares the elements; `clone()` copies
/// them. As with a pointer, a const handle can still write to its elements.
class WEFT_API Tensor {
 public:
  /// An absent tensor, such as no bias.
  Tensor() = default;
  Tensor(const Tensor& other) noexcept;
  Tensor(Tensor&& other) noexcept : impl_(std::exchange(other.impl_, nullptr)) {}
  /// Rebinds the handle. It takes lvalues only, so that `x[i] = y` cannot lose a write.
  Tensor& operator=(Tensor other) & noexcept {
    std::swap(impl_, other.impl_);
    return *this;
  }
  template <class Value>
  void operator=(Value&&) && = delete;  // Write x[i].copy_(y), or x.set(i, y).
  ~Tensor() {
    if (impl_ != nullptr) release();
  }

  // Properties

  /// False for an absent tensor, which `Tensor()` and `{}` make.
  [[nodiscard]] bool defined() const { return impl_ != nullptr; }
  [[nodiscard]] Shape shape() const;
  /// How many elements apart the neighbours along each dimension are.
  [[nodiscard]] Strides strides() const;
  /// The size of one dimension. A negative `dim` counts from the end.
  [[nodiscard]] int64_t size(int64_t dim) const;
  /// How many dimensions it has.
  [[nodiscard]] int64_t dim() const;
  /// How many elements it has.
  [[nodiscard]] int64_t numel() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Device device() const;
  /// Whether the elements lie in that order, with no gaps.
  [[nodiscard]] bool is_contiguous(MemoryFormat format = MemoryFormat::contiguous) const;
  /// How many elements into its storage the first element is.
  [[nodiscard]] int64_t storage_offset() const;
  /// The tensor that a view was first taken from; absent if this is not a view.
  [[nodiscard]] Tensor base() const;
  /// A number that every handle to this tensor shares, and that no other tensor will ever have.
  [[nodiscard]] uint64_t id() const;
  /// Whether its storage is read-only, as after `freeze()`.
  [[nodiscard]] bool is_frozen() const;

  // Reading and raw access

  /// The only element, converted to `T`. Throws if `T` is an integer that cannot hold it.
  template <detail::Number T = double>
  [[nodiscard]] T item() const;

  /// The elements in row-major order, converted to `T`.
  template <detail::Number T>
  [[nodiscard]] std::vector<T> to_vector() const;

  /// The first element's address on the tensor's device; `T` must match the dtype. Asking for a
  /// mutable `T` counts as a write, so read through `data<const T>()` or a const handle.
  template <class T>
  [[nodiscard]] T* data() {
    return static_cast<T*>(address(dtype_of<T>, !std::is_const_v<T>));
  }
  template <class T>
  [[nodiscard]] const T* data() const {
    return static_cast<const T*>(address(dtype_of<T>, false));
  }

  /// All the elements of a contiguous CPU tensor, under the same rules as `data`.
  template <class T>
  [[nodiscard]] std::span<T> span() & {
    const size_t count = span_size();
    return {data<T>(), count};
  }
  template <class T>
  [[nodiscard]] std::span<const T> span() const& {
    const size_t count = span_size();
    return {data<T>(), count};
  }
  template <class T>
  void span() const&& = delete;  // It would dangle: name the tensor first.

  /// The elements of a CPU tensor of this dtype and rank, for plain loops, under the same rules as
  /// `data`. The view borrows them, so a temporary has none.
  template <class T, int Rank>
  [[nodiscard]] TypedView<T, Rank> as() &;
  template <class T, int Rank>
  [[nodiscard]] TypedView<const T, Rank> as() const&;
  template <class T, int Rank>
  void as() const&& = delete;

  // Conversions. `to` and `contiguous` return this same tensor when it already fits.

  [[nodiscard]] Tensor to(DType dtype) const&;
  [[nodiscard]] Tensor to(Device device) const&;
  [[nodiscard]] Tensor to(Device device, DType dtype) const&;
  [[nodiscard]] Tensor contiguous(MemoryFormat format = MemoryFormat::contiguous) const&;
  /// A copy of the elements, which gradients pass through.
  [[nodiscard]] Tensor clone() const;
  /// The same elements, cut from the graph.
  [[nodiscard]] Tensor detach() const&;
  /// The same values, cut from the graph, in storage that nothing can write to, so that any number
  /// of threads may share it. It copies unless this handle is a temporary and the only owner.
  [[nodiscard]] Tensor freeze() const&;
  [[nodiscard]] Tensor freeze() &&;

  // Views, which share this tensor's elements. One size of a new shape may be -1.

  /// The same elements in another shape. Throws if the strides cannot express it.
  [[nodiscard]] Tensor view(const Shape& shape) const&;
  /// A view if the strides can express `shape`, or else a copy.
  [[nodiscard]] Tensor reshape(const Shape& shape) const&;
  /// The `reshape` that merges the dimensions from `start_dim` to `end_dim`, both included.
  [[nodiscard]] Tensor flatten(int64_t start_dim = 0, int64_t end_dim = -1) const&;
  [[nodiscard]] Tensor transpose(int64_t dim0, int64_t dim1) const&;
  [[nodiscard]] Tensor permute(const Dims& dims) const&;
  [[nodiscard]] Tensor squeeze() const&;
  [[nodiscard]] Tensor squeeze(const Dims& dims) const&;
  [[nodiscard]] Tensor unsqueeze(int64_t dim) const&;
  /// Repeats dimensions of size 1 without copying. A size of -1 keeps its dimension as it is.
  [[nodiscard]] Tensor expand(const Shape& shape) const&;
  [[nodiscard]] Tensor narrow(int64_t dim, int64_t start, int64_t length) const&;
  /// NumPy's indexing: `x[{i, Slice(0, 3)}]`. With a tensor among the indices the result is a copy.
  [[nodiscard]] Tensor operator[](const Index& index) const&;
  [[nodiscard]] Tensor operator[](std::initializer_list<Index> indices) const&;
  [[nodiscard]] Tensor operator[](std::span<const Index> indices) const&;

  // A temporary lets go of its elements here, so that a write to the result knows if it is lost.

  [[nodiscard]] Tensor to(DType dtype) &&;
  [[nodiscard]] Tensor to(Device device) &&;
  [[nodiscard]] Tensor to(Device device, DType dtype) &&;
  [[nodiscard]] Tensor contiguous(MemoryFormat format = MemoryFormat::contiguous) &&;
  [[nodiscard]] Tensor detach() &&;
  [[nodiscard]] Tensor view(const Shape& shape) &&;
  [[nodiscard]] Tensor reshape(const Shape& shape) &&;
  [[nodiscard]] Tensor flatten(int64_t start_dim = 0, int64_t end_dim = -1) &&;
  [[nodiscard]] Tensor transpose(int64_t dim0, int64_t dim1) &&;
  [[nodiscard]] Tensor permute(const Dims& dims) &&;
  [[nodiscard]] Tensor squeeze() &&;
  [[nodiscard]] Tensor squeeze(const Dims& dims) &&;
  [[nodiscard]] Tensor unsqueeze(int64_t dim) &&;
  [[nodiscard]] Tensor expand(const Shape& shape) &&;
  [[nodiscard]] Tensor narrow(int64_t dim, int64_t start, int64_t length) &&;
  [[nodiscard]] Tensor operator[](const Index& index) &&;
  [[nodiscard]] Tensor operator[](std::initializer_list<Index> indices) &&;
  [[nodiscard]] Tensor operator[](std::span<const Index> indices) &&;

  // Writes. The `&&` forms throw if the tensor is an unnamed copy, where the write would be lost.

  /// Python's `x[index] = value`, for a number or a tensor that broadcasts.
  void set(const Index& index, Operand value) const&;
  void set(std::initializer_list<Index> indices, Operand value) const&;
  void set(std::span<const Index> indices, Operand value) const&;
  /// Overwrites the elements with `source`, which is broadcast, converted and moved to fit.
  const Tensor& copy_(const Tensor& source) const&;
  const Tensor& fill_(Scalar value) const&;
  const Tensor& zero_() const& { return fill_(0); }
  const Tensor& add_(Operand other, const AddOptions& options = {}) const&;
  const Tensor& sub_(Operand other, const AddOptions& options = {}) const&;
  const Tensor& mul_(Operand other) const&;
  const Tensor& div_(Operand other) const&;
  /// Moves `weight` of the way to `end`, as a running average of weights does.
  const Tensor& lerp_(Tensor end, Operand weight) const&;
  /// Each bound is a number or a tensor, and one of them may be `{}`.
  const Tensor& clamp_(std::optional<Operand> min, std::optional<Operand> max) const&;
  const Tensor& clamp_(Operand min) const&;
  const Tensor& uniform_(double low = 0, double high = 1, const DrawOptions& options = {}) const&;
  const Tensor& normal_(double mean = 0, double std = 1, const DrawOptions& options = {}) const&;
  const Tensor& exponential_(double lambd = 1, const DrawOptions& options = {}) const&;

  void set(const Index& index, Operand value) &&;
  void set(std::initializer_list<Index> indices, Operand value) &&;
  void set(std::span<const Index> indices, Operand value) &&;
  Tensor copy_(const Tensor& source) &&;
  Tensor fill_(Scalar value) &&;
  Tensor zero_() &&;
  Tensor add_(Operand other, const AddOptions& options = {}) &&;
  Tensor sub_(Operand other, const AddOptions& options = {}) &&;
  Tensor mul_(Operand other) &&;
  Tensor div_(Operand other) &&;
  Tensor lerp_(Tensor end, Operand weight) &&;
  Tensor clamp_(std::optional<Operand> min, std::optional<Operand> max) &&;
  Tensor clamp_(Operand min) &&;
  Tensor uniform_(double low = 0, double high = 1, const DrawOptions& options = {}) &&;
  Tensor normal_(double mean = 0, double std = 1, const DrawOptions& options = {}) &&;
  Tensor exponential_(double lambd = 1, const DrawOptions& options = {}) &&;

  // Autograd

  /// Whether ops on this tensor are recorded for `backward`.
  [[nodiscard]] bool requires_grad() const;
  /// Whether no recorded op made this tensor. Only leaves collect a `grad()`.
  [[nodiscard]] bool is_leaf() const;
  /// Says whether this leaf collects a `grad()`, and returns it.
  Tensor requires_grad_(bool requires_grad = true) const;
  /// The sum of the gradients that `backward` has brought this leaf; absent before the first.
  [[nodiscard]] Tensor grad() const;
  /// Replaces `grad()`. `set_grad({})` drops it.
  void set_grad(Tensor grad) const;
  /// Adds this tensor's gradient to the `grad()` of every leaf that it was computed from.
  /// A tensor of more than one element needs a `gradient` of its own shape.
  void backward(const BackwardOptions& options = {}) const;
  void backward(const Tensor& gradient, const BackwardOptions& options = {}) const;
  /// Calls `hook(gradient)` whenever a backward pass has this tensor's whole gradient. If the hook
  /// returns a tensor, that goes on in the gradient's place.
  template <class Hook>
  HookHandle register_hook(Hook hook) const;

 private:
  friend struct detail::TensorAccess;

  void release() noexcept;
  [[nodiscard]] void* address(DType expected, bool for_writing) const;
  [[nodiscard]] size_t span_size() const;
  void require_host_rank(int rank) const;
  HookHandle add_hook(std::function<Tensor(const Tensor&)> hook) const;
  [[nodiscard]] Scalar only_element() const;
  [[nodiscard]] int64_t only_integer(int64_t lowest, uint64_t highest) const;
  void read_into(void* destination, DType dtype) const;

  detail::TensorImpl* impl_ = nullptr;
};

/// A tensor or a number, wherever an op takes either. As in PyTorch, a number never widens a tensor
/// of its own kind: a float16 tensor times 0.5 is float16.
class WEFT_API Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(tensor) {}
  Operand(Tensor&& tensor) : tensor_(std::move(tensor)) {}
  Operand(Scalar number);
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : Operand(Scalar(number)) {}

 private:
  friend struct detail::TensorAccess;

  Tensor tensor_;
};

namespace detail {

/// What an `Index` holds. Its kind says which of the other fields counts.
struct IndexEntry {
  enum class Kind : uint8_t { position, slice, new_axis, other_dims, entries };

  Kind kind;
  int64_t position = 0;
  Slice slice = Slice();
  Tensor entries{};
};

}  // namespace detail

/// One entry of an index. Entries convert to it, so it is named only to build an index at run time.
class Index {
 public:
  /// Picks one entry, and drops the dimension.
  template <detail::Integer T>
  Index(T at) : entry_{.kind = Kind::position, .position = static_cast<int64_t>(at)} {}
  Index(Slice range) : entry_{.kind = Kind::slice, .slice = range} {}
  Index(NewAxis /*tag*/) : entry_{.kind = Kind::new_axis} {}
  Index(Ellipsis /*tag*/) : entry_{.kind = Kind::other_dims} {}
  /// Integers that name entries, or a bool mask.
  Index(Tensor entries) : entry_{.kind = Kind::entries, .entries = std::move(entries)} {}

 private:
  friend struct detail::IndexAccess;
  using Kind = detail::IndexEntry::Kind;

  detail::IndexEntry entry_;
};

template <detail::Number T>
T Tensor::item() const {
  if constexpr (detail::Integer<T>) {
    return static_cast<T>(
        only_integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::is_arithmetic_v<T>) {
    return only_element().to<T>();
  } else {
    return T(only_element().to<float>());
  }
}

template <detail::Number T>
std::vector<T> Tensor::to_vector() const {
  // std::vector<bool> packs its bits, so bools are read as bytes first.
  constexpr bool packed = std::is_same_v<T, bool>;
  std::vector<std::conditional_t<packed, uint8_t, T>> values(static_cast<size_t>(numel()));
  read_into(values.data(), dtype_of<T>);
  if constexpr (packed) {
    return {values.begin(), values.end()};
  } else {
    return values;
  }
}

}  // namespace weft
