#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "weft/core/dtype.h"
#include "weft/core/export.h"

namespace weft {

/// The most dimensions that a tensor can have.
inline constexpr int max_rank = 12;

/// One integer per dimension, held inline: `{2, 3}`, `5` for one dimension, `{}` for none.
class WEFT_API Shape {
 public:
  using value_type = int64_t;
  using iterator = int64_t*;
  using const_iterator = const int64_t*;

  constexpr Shape() = default;

  template <detail::Integer... Sizes>
    requires(sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= max_rank)
  constexpr Shape(Sizes... sizes)
      : values_{static_cast<int64_t>(sizes)...}, count_(sizeof...(Sizes)) {}

  Shape(std::span<const int64_t> sizes);
  Shape(const std::vector<int64_t>& sizes) : Shape(std::span(sizes)) {}

  [[nodiscard]] constexpr int size() const { return count_; }
  [[nodiscard]] constexpr bool empty() const { return count_ == 0; }

  /// Negative positions count from the end. It is unchecked; `Tensor::size(dim)` checks.
  [[nodiscard]] constexpr int64_t operator[](int64_t i) const {
    return (i < 0 ? end() : begin())[i];
  }
  [[nodiscard]] constexpr int64_t& operator[](int64_t i) { return (i < 0 ? end() : begin())[i]; }
  [[nodiscard]] constexpr int64_t back() const { return end()[-1]; }
  [[nodiscard]] constexpr int64_t& back() { return end()[-1]; }

  [[nodiscard]] constexpr const_iterator begin() const { return values_.data(); }
  [[nodiscard]] constexpr const_iterator end() const { return begin() + count_; }
  [[nodiscard]] constexpr iterator begin() { return values_.data(); }
  [[nodiscard]] constexpr iterator end() { return begin() + count_; }

  void push_back(int64_t value) {
    if (count_ == max_rank) throw_too_many(max_rank + 1);
    (*this)[count_++] = value;
  }

  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    if (a.count_ != b.count_) return false;
    for (int i = 0; i < a.count_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void throw_too_many(size_t count);

  std::array<int64_t, max_rank> values_{};
  int count_ = 0;
};

/// How many elements apart the neighbours along each dimension are.
using Strides = Shape;
/// A list of dimensions. Negative ones count from the end.
using Dims = Shape;

/// "[2, 3]"
[[nodiscard]] WEFT_API std::string to_string(const Shape& shape);
WEFT_API std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// A size over an image: one number for both directions, or `{height, width}`.
struct Size2d {
  template <detail::Integer Both>
  constexpr Size2d(Both both) : Size2d(both, both) {}

  template <detail::Integer Height, detail::Integer Width>
  constexpr Size2d(Height rows, Width columns)
      : height(static_cast<int64_t>(rows)), width(static_cast<int64_t>(columns)) {}

  friend constexpr bool operator==(Size2d, Size2d) = default;

  int64_t height;
  int64_t width;
};

}  // namespace weft
