// Highway has none of these instructions, and only one instruction set comes with them.

#include "backends/cpu/gemm/amx/loops.h"

#if defined(__x86_64__)
#include <asm/prctl.h>
#include <cpuid.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "backends/cpu/prefetch.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"

#define WEFT_AMX __attribute__((target("avx512f,avx512bw,avx512vl,avx512bf16,amx-tile,amx-bf16")))

namespace weft::cpu::amx {
namespace {

constexpr int half = side / 2;
/// The bytes of a register's row, which is also one vector and one cache line.
constexpr int row_bytes = 64;

/// Lanes from `a` and `b` in turn: from their lower halves if `Half` is 0, or else their upper
/// ones.
template <class Lane, int Half>
WEFT_AMX inline __m512i interleave(__m512i a, __m512i b) {
  static constexpr auto order = [] {
    std::array<Lane, row_bytes / sizeof(Lane)> lanes{};
    for (size_t i = 0; i < lanes.size(); ++i) {
      lanes[i] = static_cast<Lane>((Half * lanes.size() + i) / 2 + i % 2 * lanes.size());
    }
    return lanes;
  }();
  const __m512i indices = _mm512_loadu_si512(&order);
  return sizeof(Lane) == 2 ? _mm512_permutex2var_epi16(a, indices, b)
                           : _mm512_permutex2var_epi32(a, indices, b);
}

/// A mask of the first `count` lanes of a row, for any `count`.
__mmask32 first_lanes(int64_t count) {
  return static_cast<__mmask32>((uint64_t{1} << std::clamp<int64_t>(count, 0, side)) - 1);
}

/// Transposes 16 by 16 pairs.
WEFT_AMX inline void transpose_pairs(__m512i* rows) {
  __m512i now[half];
  for (int i = 0; i < half; ++i) now[i] = rows[i];
#pragma GCC unroll 4
  for (int round = 1; round < half; round *= 2) {
    __m512i next[half];
    for (int i = 0; i < half / 2; ++i) {
      next[2 * i] = interleave<int32_t, 0>(now[i], now[i + half / 2]);
      next[2 * i + 1] = interleave<int32_t, 1>(now[i], now[i + half / 2]);
    }
    for (int i = 0; i < half; ++i) now[i] = next[i];
  }
  for (int i = 0; i < half; ++i) rows[i] = now[i];
}

/// A row of a left register is one line, and a row of a right one has a pair from each of 16 lines.
/// So one is the other, transposed.
WEFT_AMX inline __m512i* rows_of(Square& square) { return reinterpret_cast<__m512i*>(&square); }

/// Up to `side` elements from `(row, column)`, with zeros outside the matrix. Its rows are
/// contiguous.
WEFT_AMX inline __m512i load_run(Matrix<BFloat16> runs, int64_t rows, int64_t columns, int64_t row,
                                 int64_t column) {
  if (row >= rows) return _mm512_setzero_si512();
  return _mm512_maskz_loadu_epi16(first_lanes(columns - column), runs.from(row, column).data);
}

/// One register's lines at a time, since the hardware fetches ahead in only so many.
[[gnu::flatten]] WEFT_AMX void pack_along_depth(Role role, Matrix<BFloat16> lines, int64_t count,
                                                int64_t depth, Square* squares) {
  const int64_t steps = ceil_div(depth, side);
  for (int64_t line = 0; line < round_up(count, side); line += half) {
    for (int64_t k = 0; k < steps; ++k) {
      __m512i* const rows = rows_of(squares[line / side * steps + k]) + line % side;
      for (int i = 0; i < half; ++i) rows[i] = load_run(lines, count, depth, line + i, k * side);
      if (role == Role::right) transpose_pairs(rows);
    }
  }
}

[[gnu::flatten]] WEFT_AMX void pack_across_lines(Role role, Matrix<BFloat16> lines, int64_t count,
                                                 int64_t depth, Square* squares) {
  const int64_t steps = ceil_div(depth, side);
  for (int64_t k = 0; k < steps; ++k) {
    for (int64_t line = 0; line < count; line += side) {
      __m512i* const rows = rows_of(squares[line / side * steps + k]);
      for (int64_t i = 0; i < half; ++i) {
        const __m512i even = load_run(lines.transposed(), depth, count, k * side + 2 * i, line);
        const __m512i odd = load_run(lines.transposed(), depth, count, k * side + 2 * i + 1, line);
        rows[i] = interleave<int16_t, 0>(even, odd);
        rows[half + i] = interleave<int16_t, 1>(even, odd);
      }
      if (role == Role::left) {
        transpose_pairs(rows);
        transpose_pairs(rows + half);
      }
    }
  }
}

void pack(Role role, Matrix<BFloat16> lines, int64_t count, int64_t depth, Square* squares) {
  (lines.column_step == 1 ? pack_along_depth : pack_across_lines)(role, lines, count, depth,
                                                                  squares);
}

/// GCC's intrinsics do not say what memory they read, so the stores to it must be made first.
void settle_memory() { asm volatile("" ::: "memory"); }

WEFT_AMX void claim() {
  struct alignas(64) Shapes {
    uint8_t palette = 1;
    std::array<uint8_t, 15> reserved{};
    std::array<uint16_t, 16> bytes{row_bytes, row_bytes, row_bytes, row_bytes,
                                   row_bytes, row_bytes, row_bytes, row_bytes};
    std::array<uint8_t, 16> rows{half, half, half, half, half, half, half, half};
  };
  static constexpr Shapes shapes;
  _tile_loadconfig(&shapes);
}

/// Until then, every switch of threads saves 8 KiB more.
WEFT_AMX void release() { _tile_release(); }

/// Registers 0 to 3 are the quarters of the sums.
constexpr int sums_step = side * sizeof(float);

WEFT_AMX inline void start_sums(const Sums* earlier) {
  if (earlier == nullptr) {
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    return;
  }
  _tile_stream_loadd(0, &earlier->elements[0], sums_step);
  _tile_stream_loadd(1, &earlier->elements[half], sums_step);
  _tile_stream_loadd(2, &earlier->elements[half * side], sums_step);
  _tile_stream_loadd(3, &earlier->elements[half * side + half], sums_step);
}

WEFT_AMX inline void add_product(const Left& left, const Square& right) {
  const int64_t left_step = left.row_step * sizeof(BFloat16);
  // The right factor streams past, and should leave the left one in L1.
  _tile_loadd(4, left.data, left_step);
  _tile_stream_loadd(6, &right.elements[0], row_bytes);
  _tile_dpbf16ps(0, 4, 6);
  _tile_stream_loadd(7, &right.elements[half * side], row_bytes);
  _tile_dpbf16ps(1, 4, 7);
  _tile_loadd(5, left.data + half * left.row_step, left_step);
  _tile_dpbf16ps(2, 5, 6);
  _tile_dpbf16ps(3, 5, 7);
}

WEFT_AMX inline void store_sums(Sums& sums) {
  _tile_stored(0, &sums.elements[0], sums_step);
  _tile_stored(1, &sums.elements[half], sums_step);
  _tile_stored(2, &sums.elements[half * side], sums_step);
  _tile_stored(3, &sums.elements[half * side + half], sums_step);
}

/// Rounds a row of sums, on their way to the result.
template <bool Adds>
WEFT_AMX inline void finish_row(const float* sums, const Result& to, __mmask32 inside) {
  __m512 low = _mm512_load_ps(sums) * to.alpha;
  __m512 high = _mm512_load_ps(sums + half) * to.alpha;
  if constexpr (Adds) {
    const __m512i zeros = _mm512_setzero_si512();
    const __m512i addend = _mm512_maskz_loadu_epi16(inside, to.addend.data);
    // A zero below each bfloat16 widens it.
    low += _mm512_castsi512_ps(interleave<int16_t, 0>(zeros, addend)) * to.beta;
    high += _mm512_castsi512_ps(interleave<int16_t, 1>(zeros, addend)) * to.beta;
  }
  prefetch(to.data, side);
  _mm512_mask_storeu_epi16(to.data, inside,
                           reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(high, low)));
}

/// The vector units would be idle beside the matrix unit, so between its steps they round the last
/// columns' sums, a few rows at a time.
template <bool Adds>
WEFT_AMX void multiply_strip(const Strip& strip) {
  constexpr int64_t rows_a_step = 4;
  constexpr int64_t fetches_a_step = 4;
  const int64_t panels = ceil_div(strip.columns, side);
  Sums waiting;
  Result to = strip.result;
  const float* row = nullptr;
  const float* end = nullptr;
  const auto finish_next = [&](__mmask32 inside) WEFT_AMX {
    finish_row<Adds>(row, to, inside);
    row += side;
    to.data += to.row_step;
    if constexpr (Adds) to.addend.data += to.addend.row_step;
  };

  settle_memory();
  for (int64_t panel = 0; panel < panels; ++panel) {
    Left left = strip.left;
    const Square* right = strip.right + panel * strip.panel_step;
    const Square* const right_end = right + strip.steps;
    const int64_t ahead = left.strip_step + panel * fetches_a_step * left.row_step;
    const auto step = [&, fetches = panel < side / fetches_a_step]() WEFT_AMX {
      add_product(left, *right++);
      for (int i = 0; fetches && i < fetches_a_step; ++i)
        prefetch(left.data, ahead + i * left.row_step);
      left.data += left.square_step;
    };
    start_sums(strip.earlier != nullptr ? strip.earlier + panel : nullptr);
    while (right < right_end && end - row >= rows_a_step * side) {
      step();
      for (int i = 0; i < rows_a_step; ++i) finish_next(first_lanes(side));
    }
    while (right < right_end) step();
    while (row < end) finish_next(first_lanes(side));
    if (strip.later == nullptr) {
      to = strip.result.from(0, panel * side);
      row = waiting.elements.data();
      end = row + strip.rows * side;
    }
    store_sums(strip.later != nullptr ? strip.later[panel] : waiting);
  }
  while (row < end) finish_next(first_lanes(strip.columns - (panels - 1) * side));
}

void multiply(const Strip& strip) {
  strip.result.addend.data != nullptr ? multiply_strip<true>(strip) : multiply_strip<false>(strip);
}

bool is_granted() {
  constexpr unsigned amx_bf16 = 1U << 22;
  constexpr int tile_data = 18;
  std::array<unsigned, 4> words{};
  return active_isa() == Isa::avx512 && __builtin_cpu_supports("avx512bf16") &&
         __get_cpuid_count(7, 0, &words[0], &words[1], &words[2], &words[3]) != 0 &&
         (words[3] & amx_bf16) != 0 && syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, tile_data) == 0;
}

}  // namespace

const Loops* Loops::find() {
  static constexpr Loops loops{amx::pack, amx::claim, amx::release, amx::multiply};
  // Not a plain static, whose guard would stay locked in a child that was forked meanwhile.
  static constinit std::atomic<int> granted = -1;
  if (granted < 0) granted = is_granted();
  return granted != 0 ? &loops : nullptr;
}

}  // namespace weft::cpu::amx
#else
const weft::cpu::amx::Loops* weft::cpu::amx::Loops::find() { return nullptr; }
#endif
