#include "backends/cpu/gemm/microkernel.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/gemm/microkernel.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/gemm/tiles.h"
#include "backends/cpu/simd/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// A tile this deep takes long enough that asking ahead for memory costs nothing beside it.
constexpr int64_t prefetch_depth = 128;

/// The hardware follows longer rows by itself, once they are started.
constexpr int64_t most_prefetched_bytes = 1024;

/// Fetches `count` short rows of C from `first`, for a shallow tile that will soon write them.
template <class T>
HWY_INLINE void prefetch_rows(const Target<T>& c, int64_t first, int64_t count, int64_t columns) {
  for (const int64_t row : std::span(c.rows + first, count)) {
    for (int64_t j = 0; j < columns; j += 64 / sizeof(T))
      __builtin_prefetch(c.data + row + j, 1, 2);
  }
}

/// The tiles that take all of the whole panels.
template <class T, bool Pairs>
const TilesByRows<T>& sweeps_for(const Gathered<T>& a, const Panels<T>& b, bool fetches_b) {
  constexpr auto widths = std::make_index_sequence<most_vectors>();
  static constexpr auto listing = all_tiles<T, Pairs, TileKind{.sweeps = true}>(widths);
  static constexpr auto borrowing =
      all_tiles<T, Pairs, TileKind{.sweeps = true, .borrows = true}>(widths);
  static constexpr auto contiguous =
      tiles_of_width<T, Pairs, TileKind{.sweeps = true, .column_step = 1}, best_vectors>();
  static constexpr auto banded =
      tiles_of_width<T, Pairs, TileKind{.sweeps = true, .column_step = band_rows}, best_vectors>();

  const int64_t vectors = b.width / Lanes<T>::count;
  if (fetches_b) return borrowing[vectors - 1];
  if (vectors == best_vectors && b.row_step == b.width && a.columns.size() % unrolled_depth == 0) {
    if (a.column_step == 1) return contiguous;
    if (a.column_step == band_rows) return banded;
  }
  return listing[vectors - 1];
}

template <class T, bool Pairs>
void multiply(const Gathered<T>& a, const Panels<T>& b, const Target<T>& c) {
  constexpr auto widths = std::make_index_sequence<most_vectors>();
  static constexpr auto singles = all_tiles<T, Pairs, TileKind{}>(widths);
  static constexpr auto borrowing_singles = all_tiles<T, Pairs, TileKind{.borrows = true}>(widths);
  constexpr int64_t lanes = Lanes<T>::count;
  constexpr int64_t size = sizeof(T);
  const auto heights =
      tile_heights(static_cast<int>(ceil_div(std::min(b.width, b.columns), lanes)));
  const int64_t tallest = heights.back();

  const int64_t depth = std::ssize(a.columns);
  const bool fetches_b = b.is_borrowed && depth * b.row_step * size > l1_bytes;
  const bool prefetches =
      !a.is_near && !fetches_b && depth >= prefetch_depth && b.columns > 2 * b.width;
  const int64_t fetched_depth = depth * size <= most_prefetched_bytes ? depth : 256 / size;
  const int64_t swept = b.columns < 2 * b.width ? 0 : b.columns / b.width;
  const bool prefetches_rows = c.is_far && !prefetches && b.columns * size <= most_prefetched_bytes;
  const TilesByRows<T>& sweeps = sweeps_for<T, Pairs>(a, b, fetches_b);
  // The next panel of a shallow pass, or else a few rows on. A row may reach into one more line.
  const int64_t ahead = (depth <= streamed_depth ? b.width : 8 * b.row_step) + 64 / size - 1;

  NextRows<T> next{{a.data, {}, a.columns.first(fetched_depth)},
                   prefetches ? ceil_div(fetched_depth, swept) : 0};
  TileTask<T> task{.panel_row_step = b.row_step,
                   .sweep_end = swept * b.width,
                   .panel_step = b.panel_step,
                   .ahead = ahead,
                   .next = prefetches ? &next : nullptr,
                   .upcoming = b.upcoming};

  // A tile's rows of A stay in L1 while the panels stream past from L2.
  for (int64_t row = 0; row < std::ssize(a.rows);) {
    const int64_t left = std::ssize(a.rows) - row;
    // The last few tiles share the rows evenly: one with too few waits on its own sums.
    const int64_t rows =
        left >= 4 * tallest
            ? tallest
            : std::min<int64_t>(left, *std::ranges::lower_bound(heights, even_part(left, tallest)));
    task.a_rows = &a.rows[row];
    task.c_rows = c.rows + row;
    task.rows = rows;
    task.panel = b.data;
    task.first_column = 0;
    std::array<int64_t, most_rows> repeated;
    if (left < most_rows) {
      for (int64_t i = 0; i < most_rows; ++i) repeated[i] = task.a_rows[std::min(i, left - 1)];
      task.a_rows = repeated.data();
    }
    const int64_t next_rows = std::min(tallest, left - rows);
    if (prefetches_rows) prefetch_rows(c, row + rows, next_rows, b.columns);
    if (swept > 0) {
      next.a.rows = a.rows.subspan(row + rows, next_rows);
      next.k = 0;
      sweeps[rows](a, c, task);
      task.first_column = task.sweep_end;
      task.panel += swept * b.panel_step;
    }
    for (; task.first_column < b.columns; task.first_column += b.width) {
      const auto last = static_cast<uint64_t>(std::min(b.width, b.columns - task.first_column) - 1);
      task.last_width = last % lanes + 1;
      const bool borrows = fetches_b || (b.is_borrowed && task.last_width < lanes);
      (borrows ? borrowing_singles : singles)[last / lanes][rows](a, c, task);
      task.panel += b.panel_step;
    }
    row += rows;
  }
}

template <class T>
int64_t panel_width(int64_t columns) {
  const int64_t vectors = ceil_div(columns, Lanes<T>::count);
  if (vectors <= most_vectors) return vectors * Lanes<T>::count;
  // A lone vector at the end would run at half speed, so share the columns out instead.
  const bool leaves_one = vectors % best_vectors == 1 && vectors % 3 != 1 && vectors < 16;
  return (leaves_one ? 3 : best_vectors) * Lanes<T>::count;
}

template <class T>
int64_t borrowed_width(int64_t rows, int64_t columns) {
  const auto cost = [=](int vectors) {
    return std::pair(ceil_div(rows, sum_registers / vectors), -vectors);
  };
  const bool has_choice = columns > most_vectors * Lanes<T>::count && rows <= 16;
  return has_choice && cost(3) < cost(best_vectors) ? 3 * Lanes<T>::count : panel_width<T>(columns);
}

template <class T>
HWY_FLATTEN void pack_rows(Matrix<T> b, int64_t depth, int64_t columns, int64_t width, T* space) {
  // A few rows at a time, so that several cache misses overlap and writes fill whole lines.
  constexpr int64_t together = 8;
  for (int64_t top = 0; top < depth; top += together) {
    const int64_t bottom = std::min(top + together, depth);
    for (int64_t first = 0; first < columns; first += width) {
      for_each_vector<T>(std::min(width, columns - first), [=](int64_t i, int64_t n) {
        for (int64_t k = top; k < bottom; ++k) {
          prefetch(b.data, (k + 2 * together) * b.row_step + first + i);
          Lanes<T>::load(b.from(k, first + i).data, n).store(space + first * depth + k * width + i);
        }
      });
    }
  }
}

template <class T>
Panels<T> pack(Matrix<T> b, int64_t depth, int64_t columns, int64_t width, T* space) {
  const Panels<T> panels{space, columns, width, width, depth * width};
  if (b.column_step == 1) {
    pack_rows(b, depth, columns, width, space);
    return panels;
  }
  for (int64_t first = 0; first < columns; first += width, space += depth * width) {
    const int64_t count = std::min(width, columns - first);
    // Spare lanes are never stored, but stale bytes there could be slow subnormals.
    if (count % Lanes<T>::count != 0) std::fill_n(space, depth * width, 0);
    if (b.row_step == 1) {
      transpose(b.from(0, first).data, b.column_step, count, depth, space, width);
      continue;
    }
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < count; ++j) space[k * width + j] = *b.from(k, first + j).data;
    }
  }
  return panels;
}

template <class T>
Microkernel<T> microkernel() {
  // AVX-512 comes with twice the L2, and needs twice the reuse to keep ahead of memory.
  constexpr int64_t pass_depth = (HWY_TARGET == HWY_AVX3 ? 2 : 1) * 1024 / sizeof(T);
  Microkernel<T> kernel{Lanes<T>::count,   pass_depth, 256 * pass_depth,  panel_width<T>,
                        borrowed_width<T>, pack<T>,    multiply<T, false>};
#if HWY_TARGET == HWY_AVX3
  if constexpr (std::is_same_v<T, float>) {
    // Intel's is no faster than two multiply-adds.
    if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd"))
      kernel.multiply_pairs = multiply<T, true>;
  }
#endif
  return kernel;
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

template <class T>
Microkernel<T> Microkernel<T>::active() {
  return WEFT_FOR_ACTIVE_ISA(microkernel<T>)();
}

template struct Microkernel<float>;
template struct Microkernel<double>;

}  // namespace weft::cpu
#endif
