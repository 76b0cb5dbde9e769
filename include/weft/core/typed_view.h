#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "weft/core/tensor.h"

namespace weft {

namespace detail {
[[noreturn]] WEFT_API void fail_out_of_range(const Shape& position, const Shape& shape);
}

/// A CPU tensor's elements, from `x.as<T, Rank>()`. Like a span it owns nothing, so the tensor must
/// outlive it, and it is read-only when `T` is const.
template <class T, int Rank>
class TypedView {
  static_assert(Rank >= 0 && Rank <= max_rank);
  using Sizes = std::array<int64_t, Rank>;

 public:
  class Iterator;

  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  TypedView(const TypedView<Mutable, Rank>& other)
      : TypedView(other.data_, other.sizes_.data(), other.strides_.data()) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] int64_t size(int dim) const { return sizes_[dim]; }
  [[nodiscard]] int64_t stride(int dim) const { return strides_[dim]; }
  [[nodiscard]] int64_t numel() const {
    int64_t count = 1;
    for (const int64_t size : sizes_) count *= size;
    return count;
  }

  /// The element at a position, which is not checked.
  template <detail::Integer... Position>
    requires(sizeof...(Position) == Rank)
  T& operator()(Position... position) const {
    [[maybe_unused]] int dim = 0;
    int64_t offset = 0;
    ((offset += static_cast<int64_t>(position) * strides_[dim++]), ...);
    return data_[offset];
  }

  /// The address of an element, or null if the position is negative or too large.
  template <detail::Integer... Position>
    requires(sizeof...(Position) == Rank)
  [[nodiscard]] T* get(Position... position) const {
    [[maybe_unused]] int dim = 0;
    const bool inside =
        (... && (static_cast<uint64_t>(position) < static_cast<uint64_t>(sizes_[dim++])));
    return inside ? &(*this)(position...) : nullptr;
  }

  /// The element at a position. Throws `IndexError` if that is out of range.
  template <detail::Integer... Position>
    requires(sizeof...(Position) == Rank)
  T& at(Position... position) const {
    T* const element = get(position...);
    if (element == nullptr) {
      detail::fail_out_of_range({position...}, std::span<const int64_t>(sizes_));
    }
    return *element;
  }

  /// Unchecked: the element of a vector, or else the view of one row.
  decltype(auto) operator[](int64_t row) const
    requires(Rank >= 1)
  {
    if constexpr (Rank == 1) {
      return (*this)(row);
    } else {
      return TypedView<T, Rank - 1>(data_ + row * strides_[0], &sizes_[1], &strides_[1]);
    }
  }

  /// Every element, in row-major order whatever the strides.
  [[nodiscard]] Iterator begin() const { return {*this, 0}; }
  [[nodiscard]] Iterator end() const { return {*this, numel()}; }

 private:
  friend class Tensor;
  template <class, int>
  friend class TypedView;

  TypedView(T* data, const int64_t* sizes, const int64_t* strides) : data_(data) {
    for (int dim = 0; dim < Rank; ++dim) {
      sizes_[dim] = sizes[dim];
      strides_[dim] = strides[dim];
    }
  }

  T* data_;
  Sizes sizes_;
  Sizes strides_;
};

template <class T, int Rank>
class TypedView<T, Rank>::Iterator {
 public:
  using iterator_category = std::forward_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T*;
  using reference = T&;

  Iterator() = default;

  T& operator*() const { return data_[offset_]; }
  T* operator->() const { return data_ + offset_; }

  Iterator& operator++() {
    ++count_;
    for (int dim = Rank - 1; dim >= 0; --dim) {
      offset_ += strides_[dim];
      if (++position_[dim] < sizes_[dim]) break;
      offset_ -= sizes_[dim] * strides_[dim];
      position_[dim] = 0;
    }
    return *this;
  }
  Iterator operator++(int) {
    const Iterator before = *this;
    ++*this;
    return before;
  }

  friend bool operator==(const Iterator& a, const Iterator& b) { return a.count_ == b.count_; }

 private:
  friend class TypedView;

  Iterator(const TypedView& view, int64_t count)
      : data_(view.data_), sizes_(view.sizes_), strides_(view.strides_), count_(count) {}

  T* data_ = nullptr;
  Sizes sizes_{};
  Sizes strides_{};
  Sizes position_{};
  int64_t offset_ = 0;
  int64_t count_ = 0;
};

template <class T, int Rank>
TypedView<T, Rank> Tensor::as() & {
  require_host_rank(Rank);
  return {data<T>(), shape().begin(), strides().begin()};
}

template <class T, int Rank>
TypedView<const T, Rank> Tensor::as() const& {
  require_host_rank(Rank);
  return {data<T>(), shape().begin(), strides().begin()};
}

}  // namespace weft
