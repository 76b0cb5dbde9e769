#pragma once

#include <bit>
#include <cstdint>

#include "backends/cuda/gpu.h"

namespace weft::cuda {

template <class Key>
struct alignas(2 * sizeof(Key)) Entry {
  Key key;
  Key position;
};

/// The bits that every number below `limit` fits in.
[[nodiscard]] inline int bits_below(int64_t limit) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(limit - 1)));
}

/// Calls `visitor.operator()<Key>()` with the narrowest type for such keys and their positions.
template <class Visitor>
void visit_key(int bits, int64_t length, const Visitor& visitor) {
  if (bits <= 32 && length < UINT32_MAX) {
    visitor.template operator()<uint32_t>();
  } else {
    visitor.template operator()<uint64_t>();
  }
}

/// Sorts each contiguous row by its keys, which have only `bits` bits. Positions start in ascending
/// order, and equal keys keep it.
template <class Key>
void sort_rows(Gpu& gpu, Entry<Key>* entries, int64_t rows, int64_t length, int bits);

}  // namespace weft::cuda
