#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/core/cuda.h"
#include "weft/core/tensor.h"

namespace weft {

namespace detail {

/// Converts to whichever pointer type a deleter takes.
struct AnyPointer {
  template <class T>
  operator T*() const {
    return static_cast<T*>(address);
  }
  void* address;
};

/// Any copyable callable that takes the borrowed pointer, or takes nothing.
struct Deleter {
  Deleter() = default;
  template <class Callable>
    requires std::is_invocable_v<Callable&> || std::is_invocable_v<Callable&, void*> ||
             std::is_invocable_v<Callable&, AnyPointer>
  Deleter(Callable callable)
      : call([callable = std::move(callable)]([[maybe_unused]] void* data) mutable {
          if constexpr (std::is_invocable_v<Callable&, void*>) {
            callable(data);
          } else if constexpr (std::is_invocable_v<Callable&>) {
            callable();
          } else {
            callable(AnyPointer{data});
          }
        }) {}

  std::function<void(void*)> call;
};

}  // namespace detail

struct BorrowOptions {
  detail::ByName _{};
  Strides strides{};  ///< In elements, and none negative. By default row-major.
  Device device{};    ///< Where the memory is.
  /// Called once the last tensor on the memory has gone. It must not throw. If `borrow` itself
  /// throws, the memory is still the caller's.
  detail::Deleter deleter{};
  /// For a GPU's memory: the stream in which its owner uses it. Weft's work waits for what is
  /// queued there, and when the last tensor goes, that stream waits for Weft's work. With no
  /// stream, the values must be ready, and the last tensor waits for the device as it goes.
  std::optional<CudaStream> stream{};
};

/// A tensor on memory that Weft did not allocate, without a copy. Without a deleter, the memory
/// must outlive the tensor and its views. Autograd cannot see writes that bypass the tensor.
[[nodiscard]] WEFT_API Tensor borrow(void* data, DType dtype, const Shape& shape,
                                     const BorrowOptions& options = {});
/// The same for memory that must not be written. The tensor is frozen.
[[nodiscard]] WEFT_API Tensor borrow(const void* data, DType dtype, const Shape& shape,
                                     const BorrowOptions& options = {});

/// The same, with the dtype of `T`.
template <class T>
  requires detail::Number<std::remove_const_t<T>>
[[nodiscard]] Tensor borrow(T* data, const Shape& shape, const BorrowOptions& options = {}) {
  return borrow(data, dtype_of<T>, shape, options);
}

}  // namespace weft
