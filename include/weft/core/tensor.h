#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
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
class Operand;

namespace detail {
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
  bool retain_graph = false;  ///< Keeps the saved tensors, for another pass over the same graph.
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
  ~Tensor() {
    if (impl_ != nullptr) release();
  }

  // Properties

  [[nodiscard]] bool defined() const { return impl_ != nullptr; }
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] Strides strides() const;
  [[nodiscard]] int64_t size(int64_t dim) const;
  [[nodiscard]] int64_t dim() const;
  [[nodiscard]] int64_t numel() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Device device() const;
  [[nodiscard]] bool is_contiguous(MemoryFormat format = MemoryFormat::contiguous) const;

  // Reading and raw access

  /// The only element, converted to `T`.
  template <detail::Number T>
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
  [[nodiscard]] std::span<T> span() {
    const size_t count = span_size();
    return {data<T>(), count};
  }
  template <class T>
  [[nodiscard]] std::span<const T> span() const {
    const size_t count = span_size();
    return {data<T>(), count};
  }

  // Conversions. `to` and `contiguous` return this same tensor when it already fits.

  [[nodiscard]] Tensor to(DType dtype) const;
  [[nodiscard]] Tensor to(Device device) const;
  [[nodiscard]] Tensor to(Device device, DType dtype) const;
  [[nodiscard]] Tensor contiguous(MemoryFormat format = MemoryFormat::contiguous) const;
  [[nodiscard]] Tensor clone() const;
  /// The same elements, cut from the graph.
  [[nodiscard]] Tensor detach() const;

  // Views, which share this tensor's elements. One size of a new shape may be -1.

  /// Throws if the strides cannot express `shape`.
  [[nodiscard]] Tensor view(const Shape& shape) const&;
  /// A view if the strides can express `shape`, or else a copy. So is `flatten`.
  [[nodiscard]] Tensor reshape(const Shape& shape) const&;
  [[nodiscard]] Tensor flatten(int64_t start_dim = 0, int64_t end_dim = -1) const&;
  [[nodiscard]] Tensor transpose(int64_t dim0, int64_t dim1) const&;
  [[nodiscard]] Tensor permute(const Dims& dims) const&;
  [[nodiscard]] Tensor squeeze() const&;
  [[nodiscard]] Tensor squeeze(const Dims& dims) const&;
  [[nodiscard]] Tensor unsqueeze(int64_t dim) const&;
  /// Repeats dimensions of size 1 without copying. A size of -1 keeps its dimension as it is.
  [[nodiscard]] Tensor expand(const Shape& shape) const&;
  [[nodiscard]] Tensor narrow(int64_t dim, int64_t start, int64_t length) const&;
  [[nodiscard]] Tensor operator[](detail::Index index) const& { return (*this)[{index}]; }
  [[nodiscard]] Tensor operator[](std::initializer_list<detail::Index> indices) const&;

  // A temporary lets go of its elements here, so that a write to its view knows if it is lost.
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
  [[nodiscard]] Tensor operator[](detail::Index index) &&;
  [[nodiscard]] Tensor operator[](std::initializer_list<detail::Index> indices) &&;

  // Writes. The `&&` forms throw if the tensor is an unnamed copy, where the write would be lost.

  void set(std::initializer_list<detail::Index> indices, Operand value) const&;
  const Tensor& copy_(const Tensor& source) const&;
  const Tensor& fill_(Scalar value) const&;
  const Tensor& zero_() const& { return fill_(0); }
  const Tensor& add_(Operand other, const AddOptions& options = {}) const&;
  const Tensor& sub_(Operand other, const AddOptions& options = {}) const&;
  const Tensor& mul_(Operand other) const&;
  const Tensor& div_(Operand other) const&;
  const Tensor& uniform_(double low = 0, double high = 1, const DrawOptions& options = {}) const&;
  const Tensor& normal_(double mean = 0, double std = 1, const DrawOptions& options = {}) const&;

  void set(std::initializer_list<detail::Index> indices, Operand value) &&;
  Tensor copy_(const Tensor& source) &&;
  Tensor fill_(Scalar value) &&;
  Tensor zero_() &&;
  Tensor add_(Operand other, const AddOptions& options = {}) &&;
  Tensor sub_(Operand other, const AddOptions& options = {}) &&;
  Tensor mul_(Operand other) &&;
  Tensor div_(Operand other) &&;
  Tensor uniform_(double low = 0, double high = 1, const DrawOptions& options = {}) &&;
  Tensor normal_(double mean = 0, double std = 1, const DrawOptions& options = {}) &&;

  // Autograd

  [[nodiscard]] bool requires_grad() const;
  /// Whether no recorded op made this tensor. Only leaves collect a `grad()`.
  [[nodiscard]] bool is_leaf() const;
  Tensor requires_grad_(bool requires_grad = true) const;
  /// The sum of the gradients that `backward` has brought this leaf; absent before the first.
  [[nodiscard]] Tensor grad() const;
  /// Replaces `grad()`. `set_grad({})` drops it.
  void set_grad(Tensor grad) const;
  /// Adds this tensor's gradient to the `grad()` of every leaf that it was computed from.
  /// A tensor of more than one element needs a `gradient` of its own shape.
  void backward(const BackwardOptions& options = {}) const;
  void backward(const Tensor& gradient, const BackwardOptions& options = {}) const;

 private:
  friend struct detail::TensorAccess;

  void release() noexcept;
  [[nodiscard]] void* address(DType expected, bool for_writing) const;
  [[nodiscard]] size_t span_size() const;
  [[nodiscard]] Scalar only_element() const;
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
  template <detail::Number T>
  Operand(T number) : Operand(Scalar(number)) {}

 private:
  friend struct detail::TensorAccess;

  Tensor tensor_;
};

/// The values as NumPy prints them, with the middle of a large tensor left out.
[[nodiscard]] WEFT_API std::string to_string(const Tensor& tensor);
WEFT_API std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

template <detail::Number T>
T Tensor::item() const {
  if constexpr (std::is_arithmetic_v<T>) {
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
