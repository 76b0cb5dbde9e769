#include "backends/cpu/indexed_loop.h"

#include <algorithm>
#include <atomic>

#include "core/fail.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu {
namespace {

using kernel::Addressing;

/// `index` without the repeats that `expand` made.
View distinct_part(View index) {
  for (int d = 0; d < index.rank(); ++d) {
    if (index.strides[d] == 0) index.shape[d] = 1;
  }
  return index;
}

/// Whether every value of a contiguous index is in [0, size).
bool all_below(const View& index, int64_t size) {
  const auto* const values = index.as<const uint64_t>();
  const auto last = static_cast<uint64_t>(size - 1);
  std::atomic<uint64_t> signs = 0;
  parallel_for(index.numel(), grain_for(1), [&](int64_t begin, int64_t end) {
    // Sign bits instead of comparisons, so that the baseline instruction set vectorises it.
    uint64_t seen = 0;
    for (int64_t i = begin; i < end; ++i) seen |= values[i] | (last - values[i]);
    if (seen >> 63 != 0) signs = seen;
  });
  return signs == 0;
}

/// Adds the places that `index` names along a dimension to `table`, or starts the table with them.
void add_offsets(const Addressing& addressing, const View& index, int64_t size, int64_t stride,
                 const View& table, bool is_first) {
  const StagedInput staged(index, table);
  const int64_t lowest = addressing.wraps ? -size : 0;
  parallel_for(table.numel(), grain_for(2), [&](int64_t begin, int64_t end) {
    const auto* const values = staged.data<int64_t>();
    auto* const offsets = table.as<int64_t>();
    for (int64_t i = begin; i < end; ++i) {
      const int64_t value = values[i];
      if (value < lowest || value >= size) {
        fail<IndexError>("{}: index {} is out of range for a dimension of size {}", addressing.op,
                         value, size);
      }
      offsets[i] = (is_first ? 0 : offsets[i]) + (value < 0 ? value + size : value) * stride;
    }
  });
}

constexpr int64_t line_elements = 16;
/// To find a row's group takes about as long as to write this many cache lines of it.
constexpr int64_t lines_worth_a_hash = 4;

/// It is mixed twice, since once would bunch the multiples of some strides.
int64_t group_of(int64_t offset, int64_t groups) {
  constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  const uint64_t mixed = offset * golden_ratio;
  return static_cast<int64_t>(((mixed ^ mixed >> 32) * golden_ratio >> 32) * groups >> 32);
}

}  // namespace

IndexedLoop::IndexedLoop(const Addressing& addressing, const Layout& x, const Layout& grid,
                         Views in, int first_index)
    : count_(grid.numel()) {
  plan_axes(addressing.follows, x, grid, find_offsets(addressing, x, in, first_index));
}

Layout IndexedLoop::find_offsets(const Addressing& addressing, const Layout& x, Views in,
                                 int first_index) {
  Shape shape;
  for (int i = first_index; i < in.size(); ++i) {
    shape = broadcast_shapes(addressing.op, shape, distinct_part(in[i]).shape);
  }
  const Layout layout = contiguous_layout(shape, int64);

  for (int d = 0, next = first_index; d < x.rank(); ++d) {
    if (addressing.follows[d] != Addressing::indexed) continue;
    const View index = distinct_part(in[next]);
    const bool is_first = next++ == first_index;
    if (is_first && next == in.size() && index.is_contiguous() && all_below(index, x.shape[d])) {
      offsets_ = index.as<int64_t>();
      scale_ = x.strides[d];
      break;
    }
    if (is_first) offsets_ = table_.emplace(layout.numel()).data();
    add_offsets(addressing, index, x.shape[d], x.strides[d], view_of(table_->data(), layout),
                is_first);
  }
  return layout;
}

void IndexedLoop::plan_axes(const Dims& follows, const Layout& x, const Layout& grid,
                            const Layout& offsets) {
  const Strides offset_strides = broadcast_strides(offsets, grid.shape);
  Strides x_strides = grid.shape;
  std::ranges::fill(x_strides, 0);
  for (int d = 0; d < x.rank(); ++d) {
    if (follows[d] != Addressing::indexed) x_strides[follows[d]] = x.strides[d];
  }

  // The grid's memory order, except that the dimensions along which two elements may address one
  // place keep their row-major order among themselves.
  const Dims order = memory_order(grid);
  Dims may_collide;
  for (int d = 0; d < grid.rank(); ++d) {
    if (x_strides[d] == 0) may_collide.push_back(d);
  }
  int left = may_collide.size();
  for (int i = grid.rank() - 1; i >= 0; --i) {
    const int64_t d = x_strides[order[i]] == 0 ? may_collide[--left] : order[i];
    if (grid.shape[d] == 1) continue;

    const Axis axis{grid.shape[d], {grid.strides[d], x_strides[d], offset_strides[d]}};
    Cursor past_previous;
    if (rank_ > 0) past_previous.advance(axes_[rank_ - 1].step, axes_[rank_ - 1].size);
    if (rank_ > 0 && axis.step == past_previous) {
      axes_[rank_ - 1].size *= axis.size;
    } else {
      axes_[rank_++] = axis;
    }
  }
  while (rank_ < 2) axes_[rank_++] = {1, {}};
}

void IndexedLoop::walk(const Axes& axes, Cursor at, int64_t begin, int64_t end, Body body) const {
  std::array<int64_t, max_rank> place{};
  int64_t rest = begin;
  for (int d = 0; rest > 0; ++d) {
    place[d] = rest % axes[d].size;
    rest /= axes[d].size;
    at.advance(axes[d].step, place[d]);
  }

  Row row{std::min(axes[0].size - place[0], end - begin), at, axes[0].step, offsets_, scale_};
  at.advance(axes[0].step, -place[0]);
  for (int64_t left = end - begin;;) {
    const int64_t rows =
        row.count < axes[0].size ? 1 : std::min(axes[1].size - place[1], left / row.count);
    body({row, rows, axes[1].step});
    left -= rows * row.count;
    if (left == 0) return;
    place[1] += rows - 1;
    at.advance(axes[1].step, rows - 1);
    int d = 1;
    for (; ++place[d] == axes[d].size; ++d) {
      at.advance(axes[d].step, 1 - axes[d].size);
      place[d] = 0;
    }
    at.advance(axes[d].step, 1);
    row.start = at;
    row.count = std::min(axes[0].size, left);
  }
}

void IndexedLoop::read(Body body) const {
  const bool copies_runs = axes_[0].step == Cursor{1, 1, 0} && axes_[0].size >= 32;
  parallel_for(count_, grain_for(copies_runs ? 1 : 2),
               [&](int64_t begin, int64_t end) { walk(axes_, {}, begin, end, body); });
}

/// The slowest long axis that `x` follows, or else the longest. Its entries never collide.
std::optional<int> IndexedLoop::axis_to_share() const {
  constexpr int64_t long_enough = 16;
  std::optional<int> best;
  for (int d = 0; d < rank_; ++d) {
    if (axes_[d].step.x == 0) continue;
    if (!best || axes_[d].size >= std::min(axes_[*best].size, long_enough)) best = d;
  }
  return best;
}

void IndexedLoop::walk_share(int shared, int64_t begin, int64_t end, Body body) const {
  Axes part = axes_;
  part[shared].size = end - begin;
  Cursor start;
  start.advance(axes_[shared].step, begin);
  walk(part, start, 0, count_ / axes_[shared].size * (end - begin), body);
}

void IndexedLoop::write_by_destination(int shared, int64_t shares, int64_t groups,
                                       Body body) const {
  const int64_t size = axes_[shared].size;
  parallel_for(shares * groups, 1, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t share = task / groups;
      const auto own_rows = [&, group = task % groups](const Sheet& sheet) {
        sheet.for_each_row([&](const Row& row) {
          if (group_of(row.offsets[row.start.offsets], groups) == group) body({row, 1, {}});
        });
      };
      walk_share(shared, size * share / shares, size * (share + 1) / shares, own_rows);
    }
  });
}

void IndexedLoop::write(Body body) const {
  const std::optional<int> shared = axis_to_share();
  if (!shared) {
    walk(axes_, {}, 0, count_, body);
    return;
  }
  const Axis& axis = axes_[*shared];
  // A thread's share spans a cache line of `x` or more, so that threads rarely write to one line.
  const int64_t grain = std::max(grain_for(count_ / axis.size), line_elements / axis.step.x);
  const int64_t shares = axis.size / grain;

  const int64_t threads = std::min<int64_t>(count_ / grain_for(2), get_num_threads());
  const bool leaves_most_idle = threads >= 2 * std::max(shares, lines_worth_a_hash);
  const bool moves_long_rows =
      axes_[0].step.offsets == 0 && axes_[0].size >= lines_worth_a_hash * line_elements;
  if (leaves_most_idle && moves_long_rows) {
    const int64_t wide_shares = std::max<int64_t>(shares / lines_worth_a_hash, 1);
    return write_by_destination(*shared, wide_shares, threads / wide_shares, body);
  }
  parallel_for(axis.size, grain,
               [&](int64_t begin, int64_t end) { walk_share(*shared, begin, end, body); });
}

}  // namespace weft::cpu
