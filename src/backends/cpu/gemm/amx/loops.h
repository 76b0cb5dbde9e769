#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/gemm/microkernel.h"
#include "weft/core/half.h"

// The leaf loops for Intel's matrix unit, whose eight registers each hold 16 rows of 64 bytes.
namespace weft::cpu::amx {

/// A line is a row of the left factor, or a column of the right one. The unit takes this many
/// lines of each at a time, and this much of their depth.
inline constexpr int64_t side = 32;

/// A factor's `side` lines by `side` depth, as two registers take them.
struct alignas(64) Square {
  std::array<BFloat16, side * side> elements;
};

/// `side` rows by `side` columns of the product.
struct alignas(64) Sums {
  std::array<float, side * side> elements;
};

enum class Role : uint8_t { left, right };

/// Where sums go, as `alpha * sum + beta * addend`.
struct Result {
  BFloat16* data;
  int64_t row_step;
  float alpha;
  float beta;
  /// Null if there is none. Its rows are contiguous, and it may be the result itself.
  Matrix<BFloat16> addend;

  /// The part of it that starts at this row and column.
  [[nodiscard]] Result from(int64_t row, int64_t column) const {
    return {data + row * row_step + column, row_step, alpha, beta,
            addend.data != nullptr ? addend.from(row, column) : addend};
  }
};

/// Squares of the left factor along its depth, packed or where they lie. Steps are in elements.
struct Left {
  const BFloat16* data;
  int64_t row_step;
  int64_t square_step;
  /// To the next `side` rows, which are fetched ahead. They need not exist.
  int64_t strip_step;
};

/// Up to `side` rows of a product, for some of its columns and `steps` squares of its depth.
struct Strip {
  int64_t rows;
  int64_t columns;
  int64_t steps;
  Left left;
  /// The squares for each `side` columns are `panel_step` after those before.
  const Square* right;
  int64_t panel_step;
  /// The sums over the depth before this, for each `side` columns; or null. Going on from them
  /// gives the same chain of additions, so cutting up the depth keeps the bits.
  const Sums* earlier;
  /// Where the sums go if there is more depth to come. If this is null they go to `result`.
  Sums* later;
  Result result;
};

struct Loops {
  /// Fills the squares for each `side` lines, one after another along the depth, and pads them with
  /// zeros. Each row of `lines` is a line, and one of its steps is 1.
  void (*pack)(Role role, Matrix<BFloat16> lines, int64_t count, int64_t depth, Square* squares);
  /// A thread calls `multiply` only between these two.
  void (*claim)();
  void (*release)();
  void (*multiply)(const Strip& strip);

  /// Null unless the processor has the unit, AVX-512 is in use, and Linux grants the registers.
  [[nodiscard]] static const Loops* find();
};

}  // namespace weft::cpu::amx
