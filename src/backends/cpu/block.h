#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/core/dtype.h"

namespace weft::cpu {

/// A matrix in memory, whose size its user knows. Steps are in elements.
struct Block {
  std::byte* data;
  DType dtype;
  int64_t row_step;
  int64_t column_step;

  [[nodiscard]] static Block dense(void* data, DType dtype, int64_t columns) {
    return {static_cast<std::byte*>(data), dtype, columns, 1};
  }

  [[nodiscard]] bool is_dense(int64_t rows, int64_t columns) const {
    return (columns == 1 || column_step == 1) && (rows == 1 || row_step == columns);
  }

  /// The part of it that starts at this row and column.
  [[nodiscard]] Block from(int64_t row, int64_t column) const {
    return {data + (row * row_step + column * column_step) * element_size(dtype), dtype, row_step,
            column_step};
  }
};

/// Elements in a block that is staged on its way through a loop. Five of them, in float32, leave
/// room in a 32 KiB L1 cache.
inline constexpr int64_t block_capacity = 1024;

/// Copies and converts `rows` by `columns` elements.
void copy_block(const Block& from, const Block& to, int64_t rows, int64_t columns);

}  // namespace weft::cpu
