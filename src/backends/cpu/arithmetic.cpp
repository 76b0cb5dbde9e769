#include "backends/cpu/arithmetic.h"

#include <utility>

#include "backends/cpu/copy.h"
#include "backends/cpu/simd/isa.h"
#include "backends/cpu/tiling.h"
#include "dispatch/formula.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/arithmetic.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <Formula Row, class T>
HWY_INLINE Lanes<T> combine(Lanes<T> a, Lanes<T> b) {
  if constexpr (Row == Formula::add) return a + b;
  if constexpr (Row == Formula::sub) return a - b;
  if constexpr (Row == Formula::mul) return a * b;
  return a / b;
}

/// Reads a row whose column step is 1, or 0.
template <class T, bool Repeats>
HWY_INLINE auto row_reader(const T* row) {
  if constexpr (Repeats) {
    return [value = Lanes<T>(*row)](int64_t /*i*/, int64_t /*n*/) { return value; };
  } else {
    return [row](int64_t i, int64_t n) { return Lanes<T>::load(row + i, n); };
  }
}

template <Formula Row, class T, bool RepeatsA, bool RepeatsB>
HWY_FLATTEN void combine_rows(const Tile& tile, bool streams) {
  using V = Lanes<T>;
  const Tile own = tile;
  const auto row_of = [&](int v, int64_t r) {
    return reinterpret_cast<T*>(own.blocks[v].data) + r * own.blocks[v].row_step;
  };
  for (int64_t r = 0; r < own.rows; ++r) {
    T* const y = row_of(0, r);
    const auto a = row_reader<T, RepeatsA>(row_of(1, r));
    const auto b = row_reader<T, RepeatsB>(row_of(2, r));
    if (own.columns < V::count) {
      combine<Row>(a(0, own.columns), b(0, own.columns)).store(y, own.columns);
      continue;
    }
    const auto value_at = [=](int64_t i) { return combine<Row>(a(i, V::count), b(i, V::count)); };
    // The last vector overlaps the one before. It is computed first, since `y` may be an input.
    const V last = value_at(own.columns - V::count);
    int64_t i = 0;
    if (streams) {
      // A streaming store has to be aligned.
      i = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(y) / sizeof(T) % V::count);
      value_at(0).store(y);
      for (; i + V::count < own.columns; i += V::count) {
        hn::Stream(value_at(i).raw, typename V::Tag(), y + i);
      }
    }
    for (; i + V::count < own.columns; i += V::count) value_at(i).store(y + i);
    last.store(y + own.columns - V::count);
  }
  if (streams) hwy::FlushStream();
}

template <Formula Row, class T>
void combine_tile(const Tile& tile, bool streams) {
  if (tile.blocks[1].column_step == 0) return combine_rows<Row, T, true, false>(tile, streams);
  if (tile.blocks[2].column_step == 0) return combine_rows<Row, T, false, true>(tile, streams);
  combine_rows<Row, T, false, false>(tile, streams);
}

template <class T>
void arithmetic_tile(Formula formula, const Tile& tile, bool streams) {
  switch (formula) {
    case Formula::add: return combine_tile<Formula::add, T>(tile, streams);
    case Formula::sub: return combine_tile<Formula::sub, T>(tile, streams);
    case Formula::mul: return combine_tile<Formula::mul, T>(tile, streams);
    default: return combine_tile<Formula::div, T>(tile, streams);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

/// A result this large leaves the caches before it is read again, so it is written past them. That
/// saves fetching each line that is about to be overwritten.
constexpr int64_t streamed_bytes = int64_t{32} << 20;
/// Shorter rows are better gathered, so that they fill whole vectors.
constexpr int64_t shortest_row = 8;

bool is_basic(Formula formula) {
  return formula == Formula::add || formula == Formula::sub || formula == Formula::mul ||
         formula == Formula::div;
}

}  // namespace

bool run_arithmetic(const kernel::Elementwise& op, Views in, const View& y) {
  if (!is_basic(op.formula) || !is_floating_point(y.dtype) || y.dtype != op.compute) {
    return false;
  }
  const bool streams = y.numel() * element_size(y.dtype) >= streamed_bytes &&
                       y.data != in[0].data && y.data != in[1].data;
  if (!streams && same_order(in[0], y) && same_order(in[1], y) && y.is_dense()) return false;
  for (int i = 0; i < 2; ++i) {
    if (in[i].dtype != y.dtype && in[i].rank() > 0) return false;
  }

  // Only a number is ever converted.
  const StagedInput a(in[0], {in[0].shape, in[0].strides, y.dtype});
  const StagedInput b(in[1], {in[1].shape, in[1].strides, y.dtype});
  const std::array views{&y, &a.view(), &b.view()};
  Tiling tiling(views);
  const auto steps = tiling.column_steps();
  const int64_t longest_step = std::max(steps[1], steps[2]);
  if (tiling.row_length() < shortest_row || steps[0] != 1 || longest_step == 0) return false;
  const bool gathers = longest_step > 1;
  if (!gathers) tiling.enlarge();
  const bool streams_rows = streams && !gathers && tiling.row_length() >= block_capacity;
  const auto leaf =
      visit_float_dtype(y.dtype, []<class T>() { return WEFT_FOR_ACTIVE_ISA(arithmetic_tile<T>); });
  tiling.share_out([&](int64_t first, int64_t last) {
    const int64_t bytes = gathers ? block_capacity * element_size(y.dtype) : 0;
    const Scratch<std::byte> space(2 * bytes);
    const auto combine = [&](Tile tile) {
      for (int i = 0; i < 2; ++i) {
        Block& input = tile.blocks[1 + i];
        if (input.column_step <= 1) continue;
        const Block gathered = Block::dense(&space[i * bytes], y.dtype, tile.columns);
        copy_block(std::exchange(input, gathered), gathered, tile.rows, tile.columns);
      }
      leaf(op.formula, tile, streams_rows);
    };
    // A line that is fetched would undo the gain of streaming to it.
    tiling.for_each(first, last, combine, streams_rows ? 1 : 0);
  });
  return true;
}

}  // namespace weft::cpu
#endif
