#pragma once

#include <cstdint>

#include "core/layout.h"

namespace weft::cpu {

/// Helps a loop that goes in order through a view too large for the caches.
///
/// The hardware follows such a loop one page at a time, which keeps too few misses in flight to
/// fill the bus. Asking for the start of the next four pages sets it going on all of them.
class Lookahead {
 public:
  Lookahead() = default;
  explicit Lookahead(const View& view)
      : element_size_(element_size(view.dtype)),
        data_(view.numel() * element_size_ >= far_bytes && view.is_dense() ? view.data : nullptr) {}

  [[nodiscard]] bool is_needed() const { return data_ != nullptr; }

  /// Says that the loop is about to touch `count` elements, from the one at this offset. A
  /// page at a time is best.
  void reach(int64_t offset, int64_t count) const {
    if (is_needed()) fetch(offset * element_size_, count * element_size_);
  }

 private:
  /// In a smaller view, which is likely to be in a cache, it would only cost time.
  static constexpr int64_t far_bytes = int64_t{16} << 20;

  void fetch(int64_t offset, int64_t bytes) const;

  int64_t element_size_ = 0;
  const std::byte* data_ = nullptr;
};

}  // namespace weft::cpu
