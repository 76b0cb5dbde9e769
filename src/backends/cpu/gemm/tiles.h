// The microkernel's innermost loops: a few rows of A times panels of B, summed in registers.
#if defined(WEFT_GEMM_TILES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_GEMM_TILES_H
#undef WEFT_GEMM_TILES_H
#else
#define WEFT_GEMM_TILES_H
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/lanes.h"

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
  /// If not 0, A's columns are this far apart and B is packed, so a step looks up no offset. That
  /// leaves room to fetch what is upcoming.
  int column_step = 0;
};

/// What is still to be fetched of the next tile's rows of A.
template <class T>
struct NextRows {
  Gathered<T> a;
  /// How many of their columns to fetch during each panel.
  int64_t share;
  int64_t k = 0;
};

/// One tile's share of the product.
template <class T>
struct TileTask {
  /// An offset into A for every row of the compiled tile, spare ones too.
  const int64_t* a_rows = nullptr;
  const int64_t* c_rows = nullptr;
  int64_t rows = 0;
  const T* panel = nullptr;
  int64_t panel_row_step = 0;
  int64_t first_column = 0;
  /// Columns in the last vector.
  int64_t last_width = 0;
  /// For a sweep: the column that it stops at, and how far apart the panels are.
  int64_t sweep_end = 0;
  int64_t panel_step = 0;
  /// For a borrowed B: how many elements ahead to fetch.
  int64_t ahead = 0;
  /// For a sweep: what to fetch meanwhile. Either may be null.
  NextRows<T>* next = nullptr;
  Upcoming* upcoming = nullptr;
};

template <class T, int Rows, int Vectors>
HWY_INLINE void write_tile(const Lanes<T> (&sums)[Rows][Vectors], const Target<T>& c,
                           const TileTask<T>& task) {
  using V = Lanes<T>;
  // Copies, or each store would have them read anew.
  T* const origin = c.data + task.first_column;
  const int64_t* const offsets = task.c_rows;
  const int64_t rows = task.rows;
  const int64_t width = task.last_width;
  // If a lambda that sees the sums is inlined late, GCC stores them at every step.
  const auto for_each_sum = [&](int64_t last_width,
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
  const auto write_all = [&](const auto& write) __attribute__((always_inline)) {
    // Compiled twice, so that neither copy asks for each row whether the last vector is whole.
    width == V::count ? for_each_sum(V::count, write) : for_each_sum(width, write);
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
#endif
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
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

template <bool Unrolls, class Body>
HWY_INLINE void for_each_listed(std::span<const int64_t> columns, const Body& body) {
  const int64_t* k = columns.data();
  const int64_t* const end = k + columns.size();
  if constexpr (Unrolls) {
    const int64_t* const last = end - columns.size() % unrolled_depth;
    for (; k < last; k += unrolled_depth) {
#pragma GCC unroll 4
      for (int i = 0; i < unrolled_depth; ++i) body(k[i]);
    }
  }
  for (; k < end; ++k) body(*k);
}

/// `depth` is a multiple of `unrolled_depth`, and not 0.
template <int64_t Step, class T, class Body>
HWY_INLINE void for_each_spaced(int64_t depth, const TileTask<T>& task, const Body& body) {
  LineWalk lines = task.upcoming != nullptr ? task.upcoming->take(depth / unrolled_depth)
                                            : LineWalk::in_place(task.panel);
  int64_t k = 0;
  do {
    lines.fetch_next();
#pragma GCC unroll 4
    for (int i = 0; i < unrolled_depth; ++i) body(k + i * Step);
    k += unrolled_depth * Step;
    // Or the compiler would step a pointer for each row.
    asm("" : "+r"(k));
  } while (k < depth * Step);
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
  constexpr bool unrolls =
      Kind.column_step != 0 || (HWY_TARGET == HWY_AVX2 && Vectors > 1 && Rows * Vectors >= 10);
  const T* b = task.panel;
  const int64_t b_step = Kind.column_step != 0 ? Vectors * V::count : task.panel_row_step;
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
  if constexpr (Kind.column_step != 0) {
    for_each_spaced<Kind.column_step>(std::ssize(columns), task, add_column);
  } else {
    for_each_listed<unrolls>(columns, add_column);
  }
  write_tile<T, Rows, Vectors>(sums, c, task);
}

/// Fetches what a tile writes at its end, and its share of the next rows of A. Both are too short
/// in each row for the hardware to see them coming.
template <class T, int Rows, int Vectors>
HWY_INLINE void prefetch_around(const Target<T>& c, const TileTask<T>& task) {
  constexpr int64_t line = 64 / sizeof(T);
#pragma GCC unroll 10
  for (int i = 0; i < Rows; ++i) {
    if (i > 0 && i == task.rows) break;
    for (int64_t j = 0; j < Vectors * Lanes<T>::count; j += line)
      prefetch(c.data, task.c_rows[i] + task.first_column + j);
  }
  auto& [a, share, k] = *task.next;
  for (const int64_t last = std::min(k + share, std::ssize(a.columns)); k < last; k += line) {
#pragma GCC unroll 10
    for (int i = 0; i < Rows; ++i) {
      if (i == std::ssize(a.rows)) break;
      prefetch(a.data, a.rows[i] + a.columns[k]);
    }
  }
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
      if (!Kind.borrows && task.next != nullptr) prefetch_around<T, Rows, Vectors>(c, each);
      multiply_panel<T, Pairs, Kind, Rows, Vectors>(rows, a.columns, c, each);
      each.panel += task.panel_step;
    }
  } else {
    multiply_panel<T, Pairs, Kind, Rows, Vectors>(rows, a.columns, c, task);
  }
}

template <class T>
using TileFunction = void (*)(const Gathered<T>&, const Target<T>&, const TileTask<T>&);

template <class T>
using TilesByRows = std::array<TileFunction<T>, most_rows + 1>;

/// For each row count, the shortest tile of this width that holds it.
template <class T, bool Pairs, TileKind Kind, int Vectors>
constexpr TilesByRows<T> tiles_of_width() {
  constexpr std::array<int, 4> heights = tile_heights(Vectors);
  constexpr std::array<TileFunction<T>, 4> compiled = {
      multiply_tile<T, Pairs, Kind, heights[0], Vectors>,
      multiply_tile<T, Pairs, Kind, heights[1], Vectors>,
      multiply_tile<T, Pairs, Kind, heights[2], Vectors>,
      multiply_tile<T, Pairs, Kind, heights[3], Vectors>};
  TilesByRows<T> tiles{};
  for (int rows = 1; rows <= heights.back(); ++rows) {
    tiles[rows] = compiled[std::ranges::lower_bound(heights, rows) - heights.begin()];
  }
  return tiles;
}

template <class T, bool Pairs, TileKind Kind, size_t... Index>
constexpr auto all_tiles(std::index_sequence<Index...> /*widths*/) {
  return std::array{tiles_of_width<T, Pairs, Kind, Index + 1>()...};
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
