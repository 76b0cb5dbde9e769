#include "backends/cpu/gemm/microkernel.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/gemm/microkernel.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

// A tile's sums stay in registers, beside one row of the panel and one broadcast element of A.
constexpr bool has_32_registers = vector_registers == 32;
constexpr int sum_registers = has_32_registers ? 24 : 12;
constexpr int most_vectors = has_32_registers ? 4 : 3;
/// The width that loads least per multiply-add and still leaves a register spare.
constexpr int best_vectors = has_32_registers ? 4 : 2;
/// Each row needs a pointer, and the loop takes the other five of x86's registers.
constexpr int most_rows = 10;

/// The heights that a tile of this width is compiled in. Spare rows repeat the last one.
constexpr std::array<int, 4> tile_heights(int vectors) {
  const int tallest = std::min(most_rows, sum_registers / vectors);
  return {1, tallest / 2, (tallest * 3 + 2) / 4, tallest};
}

struct TileKind {
  /// Whether it takes several whole panels. A shallow tile is so short that its call would count.
  bool sweeps = false;
  /// Whether it fetches B ahead of its use, and reads nothing past the last column.
  bool borrows = false;
};

/// One tile's share of the product.
template <class T>
struct TileTask {
  /// An offset into A for every row of the compiled tile, spare ones too.
  const int64_t* a_rows;
  const int64_t* c_rows;
  int64_t rows;
  const T* panel;
  int64_t panel_row_step;
  int64_t first_column;
  /// Columns in the last vector.
  int64_t last_width;
  /// For a sweep: the column that it stops at, and how far apart the panels are.
  int64_t sweep_end;
  int64_t panel_step;
  /// For a borrowed B: how many elements ahead to fetch.
  int64_t ahead;
};

template <class T, int Rows, int Vectors>
HWY_INLINE void write_tile(const Lanes<T> (&sums)[Rows][Vectors], const Target<T>& c,
                           const TileTask<T>& task) {
  using V = Lanes<T>;
  // If a lambda that sees the sums is inlined late, GCC stores them at every step.
  const auto for_each_sum = [&sums, origin = c.data + task.first_column, offsets = task.c_rows,
                             rows = task.rows](int64_t last_width,
                                               const auto& write) __attribute__((always_inline)) {
#pragma GCC unroll 10
    for (int i = 0; i < Rows; ++i) {
      if (i > 0 && i == rows) break;
      T* const row = origin + offsets[i];
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) {
        write(sums[i][j], row + j * V::count, j + 1 < Vectors ? V::count : last_width);
      }
    }
  };
  const auto write_all =
      [&, last_width = task.last_width](const auto& write) __attribute__((always_inline)) {
        // Compiled twice, so that neither copy asks for each row whether the last vector is whole.
        last_width == V::count ? for_each_sum(V::count, write) : for_each_sum(last_width, write);
      };

  if (HWY_TARGET == HWY_AVX2 && c.accumulates && c.has_slack) {
    // Blending in a register is much cheaper than AVX2's partial loads and stores.
    for_each_sum(0,
                 [alpha = V(c.alpha), inside = V::first(task.last_width)](V sum, T* to, int64_t n) {
                   const V old = V::load(to);
                   const V total = fma(sum, alpha, old);
                   (n == V::count ? total : where(inside, total, old)).store(to);
                 });
  } else if (c.accumulates) {
    write_all([alpha = V(c.alpha)](V sum, T* to, int64_t n) {
      fma(sum, alpha, V::load(to, n)).store(to, n);
    });
  } else {
    write_all([](V sum, T* to, int64_t n) { sum.store(to, n); });
  }
}

/// `a * b + sum`. With `Pairs`, each lane of `a` and `b` holds two bfloat16s, and both of their
/// products are added. `InPlace` keeps GCC from spilling the sums of an unrolled loop.
template <bool Pairs, bool InPlace, class T>
HWY_INLINE Lanes<T> multiply_add(Lanes<T> a, Lanes<T> b, Lanes<T> sum) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (Pairs) {
    // Highway has no such op, and the intrinsic would need a target of its own.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw.raw) : "v"(a.raw.raw), "v"(b.raw.raw));
    return sum;
  }
#elif HWY_TARGET == HWY_AVX2
  if constexpr (InPlace) {
    if constexpr (std::is_same_v<T, float>) {
      asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw.raw) : "v"(a.raw.raw), "v"(b.raw.raw));
    } else {
      asm volatile("vfmadd231pd %2, %1, %0" : "+v"(sum.raw.raw) : "v"(a.raw.raw), "v"(b.raw.raw));
    }
    return sum;
  }
#endif
  return fma(a, b, sum);
}

template <class T, bool Pairs, TileKind Kind, int Rows, int Vectors>
HWY_INLINE void multiply_panel(const T* const (&rows)[Rows], std::span<const int64_t> columns,
                               const Target<T>& c, const TileTask<T>& task) {
  using V = Lanes<T>;
  V sums[Rows][Vectors];
#pragma GCC unroll 4
  for (int j = 0; j < Vectors; ++j) {
    const int64_t width = j + 1 < Vectors ? V::count : task.last_width;
    const V start =
        c.bias == nullptr ? V(0) : V::load(c.bias + task.first_column + j * V::count, width);
#pragma GCC unroll 10
    for (int i = 0; i < Rows; ++i) sums[i][j] = start;
  }

  // On a core that another thread shares, AVX2's short steps are bound by their instruction count.
  constexpr bool unrolls = HWY_TARGET == HWY_AVX2 && Vectors > 1 && Rows * Vectors >= 10;
  const T* b = task.panel;
  const int64_t b_step = task.panel_row_step;
  const int64_t ahead = task.ahead;
  const int64_t last_width = task.last_width;
  const auto load_b = [=](const T* row, int j) __attribute__((always_inline)) {
    if constexpr (Kind.borrows) {
      if (j * V::count * sizeof(T) % 64 == 0) prefetch<Into::l1>(row, ahead + j * V::count);
      return V::load(row + j * V::count, j + 1 < Vectors ? V::count : last_width);
    }
    return V::load(row + j * V::count);
  };
  const auto add_column = [&](int64_t k) __attribute__((always_inline)) {
    V row_of_b[Vectors];
#pragma GCC unroll 4
    for (int j = 0; j < Vectors; ++j) {
      // In a short tile, GCC would load it again for each row.
      row_of_b[j] = Rows > 1 && Rows < 4 ? in_register(load_b(b, j)) : load_b(b, j);
    }
#pragma GCC unroll 10
    for (int i = 0; i < Rows; ++i) {
      const V factor = rows[i][k];
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) {
        sums[i][j] = multiply_add<Pairs, unrolls>(factor, row_of_b[j], sums[i][j]);
      }
    }
    b += b_step;
  };
  const int64_t* k = columns.data();
  const int64_t* const end = k + columns.size();
  if constexpr (unrolls) {
    for (const int64_t* const last = end - columns.size() % 4; k < last; k += 4) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) add_column(k[i]);
    }
  }
  for (; k < end; ++k) add_column(*k);
  write_tile<T, Rows, Vectors>(sums, c, task);
}

template <class T, bool Pairs, TileKind Kind, int Rows, int Vectors>
HWY_FLATTEN void multiply_tile(const Gathered<T>& a, const Target<T>& c, const TileTask<T>& task) {
  const T* rows[Rows];
#pragma GCC unroll 10
  for (int i = 0; i < Rows; ++i) {
    rows[i] = a.data + task.a_rows[i];
    // Hides the sum from the compiler, which would otherwise redo it at every step.
    asm("" : "+r"(rows[i]));
  }
  if constexpr (Kind.sweeps) {
    TileTask<T> each = task;
    each.last_width = Lanes<T>::count;
    for (; each.first_column < task.sweep_end; each.first_column += Vectors * Lanes<T>::count) {
      multiply_panel<T, Pairs, Kind, Rows, Vectors>(rows, a.columns, c, each);
      each.panel += task.panel_step;
    }
  } else {
    multiply_panel<T, Pairs, Kind, Rows, Vectors>(rows, a.columns, c, task);
  }
}

template <class T>
using TileFunction = void (*)(const Gathered<T>&, const Target<T>&, const TileTask<T>&);

/// For each row count, the shortest tile of this width that holds it.
template <class T, bool Pairs, TileKind Kind, int Vectors>
constexpr auto tiles_of_width() {
  constexpr std::array<int, 4> heights = tile_heights(Vectors);
  constexpr std::array<TileFunction<T>, 4> compiled = {
      multiply_tile<T, Pairs, Kind, heights[0], Vectors>,
      multiply_tile<T, Pairs, Kind, heights[1], Vectors>,
      multiply_tile<T, Pairs, Kind, heights[2], Vectors>,
      multiply_tile<T, Pairs, Kind, heights[3], Vectors>};
  std::array<TileFunction<T>, most_rows + 1> tiles{};
  for (int rows = 1; rows <= heights.back(); ++rows) {
    tiles[rows] = compiled[std::ranges::lower_bound(heights, rows) - heights.begin()];
  }
  return tiles;
}

template <class T, bool Pairs, TileKind Kind, size_t... Index>
constexpr auto all_tiles(std::index_sequence<Index...> /*widths*/) {
  return std::array{tiles_of_width<T, Pairs, Kind, Index + 1>()...};
}

/// A tile this deep takes long enough that asking ahead for memory costs nothing beside it.
constexpr int64_t prefetch_depth = 128;

/// The hardware follows longer rows by itself, once they are started.
constexpr int64_t most_prefetched_bytes = 1024;

/// Fetches what a tile writes at its end, and its share of the next rows of A. Both are too short
/// in each row for the hardware to see them coming.
template <class T>
HWY_INLINE void prefetch_around(const Gathered<T>& next, const Panels<T>& b, const Target<T>& c,
                                const TileTask<T>& task, int64_t& next_k, int64_t share) {
  constexpr int64_t line = 64 / sizeof(T);
  const int64_t end = std::min(task.first_column + b.width, b.columns);
  for (int64_t i = 0; i < task.rows; ++i) {
    for (int64_t j = task.first_column; j < end; j += line) {
      __builtin_prefetch(c.data + task.c_rows[i] + j, 1, 2);
    }
  }
  for (const int64_t last = std::min(next_k + share, std::ssize(next.columns)); next_k < last;
       next_k += line) {
    for (const int64_t row : next.rows)
      __builtin_prefetch(next.data + row + next.columns[next_k], 0, 2);
  }
}

/// Fetches `count` short rows of C from `first`, for a shallow tile that will soon write them.
template <class T>
HWY_INLINE void prefetch_rows(const Target<T>& c, int64_t first, int64_t count, int64_t columns) {
  for (const int64_t row : std::span(c.rows + first, count)) {
    for (int64_t j = 0; j < columns; j += 64 / sizeof(T))
      __builtin_prefetch(c.data + row + j, 1, 2);
  }
}

/// Fetches up to `count` elements from the front of `rest`, and drops them from it.
template <class T>
HWY_INLINE void prefetch_front(std::span<const T>& rest, int64_t count) {
  count = std::min(count, std::ssize(rest));
  for (int64_t i = 0; i < count; i += 64 / sizeof(T)) prefetch(rest.data(), i);
  rest = rest.subspan(count);
}

template <class T, bool Pairs>
void multiply(const Gathered<T>& a, const Panels<T>& b, const Target<T>& c) {
  constexpr auto widths = std::make_index_sequence<most_vectors>();
  static constexpr auto singles = all_tiles<T, Pairs, TileKind{}>(widths);
  static constexpr auto sweeps = all_tiles<T, Pairs, TileKind{.sweeps = true}>(widths);
  static constexpr auto borrowing_singles = all_tiles<T, Pairs, TileKind{.borrows = true}>(widths);
  static constexpr auto borrowing_sweeps = all_tiles<T, Pairs, TileKind{true, true}>(widths);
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
  const int64_t share = prefetches ? ceil_div(fetched_depth * b.width, b.columns) : 0;
  const bool prefetches_rows = c.is_far && !prefetches && b.columns * size <= most_prefetched_bytes;
  const int64_t swept =
      prefetches || !b.upcoming.empty() || b.columns < 2 * b.width ? 0 : b.columns / b.width;
  // The next panel of a shallow pass, or else a few rows on. A row may reach into one more line.
  const int64_t ahead = (depth <= streamed_depth ? b.width : 8 * b.row_step) + 64 / size - 1;
  std::span<const T> upcoming = b.upcoming;
  const int64_t upcoming_share =
      upcoming.empty()
          ? 0
          : round_up(std::ssize(upcoming) * tallest * b.width / (std::ssize(a.rows) * b.columns),
                     64 / size);

  // A tile's rows of A stay in L1 while the panels stream past from L2.
  for (int64_t row = 0; row < std::ssize(a.rows);) {
    const int64_t left = std::ssize(a.rows) - row;
    // The last few tiles share the rows evenly: one with too few waits on its own sums.
    const int64_t rows =
        left >= 4 * tallest
            ? tallest
            : std::min<int64_t>(left, *std::ranges::lower_bound(heights, even_part(left, tallest)));
    TileTask<T> task{&a.rows[row], c.rows + row,    rows,         b.data, b.row_step, 0,
                     lanes,        swept * b.width, b.panel_step, ahead};
    std::array<int64_t, most_rows> repeated;
    if (left < most_rows) {
      for (int64_t i = 0; i < most_rows; ++i) repeated[i] = task.a_rows[std::min(i, left - 1)];
      task.a_rows = repeated.data();
    }
    const Gathered<T> next{a.data, a.rows.subspan(row + rows, std::min(tallest, left - rows)),
                           a.columns.first(fetched_depth)};
    if (prefetches_rows) prefetch_rows(c, row + rows, std::ssize(next.rows), b.columns);
    if (swept > 0) {
      (fetches_b ? borrowing_sweeps : sweeps)[b.width / lanes - 1][rows](a, c, task);
      task.first_column = task.sweep_end;
      task.panel += swept * b.panel_step;
    }
    for (int64_t next_k = 0; task.first_column < b.columns; task.first_column += b.width) {
      if (prefetches) prefetch_around(next, b, c, task, next_k, share);
      prefetch_front(upcoming, upcoming_share);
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
