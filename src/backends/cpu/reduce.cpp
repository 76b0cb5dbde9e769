// The reduction planner. A reduction is a series of passes, each of which cuts one axis into chunks
// and reduces every chunk to a value; the chunks are then an axis for a later pass. Chunk sizes
// come from the shape alone, so this tree is the same at any thread count, and being a tree it
// keeps rounding errors small.

#include <algorithm>
#include <cmath>

#include "backends/cpu/block.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/lookahead.h"
#include "backends/cpu/reduce_slab.h"
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu {
namespace {

using kernel::Reduction;

/// Elements that one slab aims for: enough to hide its set-up, and few enough to stay in L1.
constexpr int64_t slab_elements = 4096;
/// The same for rows that are streamed from main memory, which stay in L2.
constexpr int64_t far_slab_elements = 16 * slab_elements;
/// Shorter rows are bound by combining their lanes, and not by memory.
constexpr int64_t least_streamed_row = 128;
/// The fewest rows that a pass down columns merges, so that its output is small beside its input.
constexpr int64_t least_slab_rows = 128;

/// Rows up to this long are transposed, since to combine a vector's lanes would take longer.
constexpr int64_t short_row_bytes = 96;

/// Whether it sums a function of the elements, which the first pass alone must apply.
bool sums_terms(Reduction reduction) {
  return reduction == Reduction::nansum || reduction == Reduction::sum_of_squares;
}

struct Axis {
  int64_t size;
  int64_t stride;
  bool reduced;
};

/// What is left to reduce: axes from the slowest to the fastest. `append` drops those of size 1.
struct Remainder {
  std::byte* data;
  DType dtype;
  Vector<Axis> axes;
  Lookahead ahead{};

  void append(Axis axis) {
    if (axis.size == 1) return;
    if (!axes.empty() && axes.back().reduced == axis.reduced &&
        axes.back().stride == axis.stride * axis.size) {
      axis.size *= axes.back().size;
      axes.pop_back();
    }
    axes.push_back(axis);
  }

  /// The longest axis that is to be reduced, or `end()`.
  [[nodiscard]] auto next_axis() const {
    const auto longest = std::ranges::max_element(
        axes, {}, [](const Axis& axis) { return axis.reduced ? axis.size : 0; });
    return longest != axes.end() && longest->reduced ? longest : axes.end();
  }
};

/// One pass. Its results are [chunks, the other axes...], contiguous.
class Pass {
 public:
  Pass(const Remainder& input, Reduction reduction, DType compute)
      : input_(input), compute_(compute), others_(input.axes) {
    const auto position = input.next_axis() - input.axes.begin();
    along_ = others_[position];
    others_.erase(others_.begin() + position);
    const bool along_rows = position == std::ssize(others_);
    if (others_.empty()) others_.push_back({1, 0, false});
    const int64_t width = others_.back().size;
    const int64_t short_row = short_row_bytes / element_size(compute);
    const bool transposes = along_.size <= short_row && width > short_row;
    direction_ = along_rows && !transposes ? Direction::across : Direction::down;
    reducer_ = slab_reducer(reduction, compute, direction_);

    if (direction_ == Direction::across) {
      chunk_ = std::min(along_.size, even_part(along_.size, slab_elements, 64));
      streams_ = input.ahead.is_needed() && is_direct() && width >= far_streams &&
                 chunk_ >= least_streamed_row;
      width_ =
          streams_ ? round_up(far_slab_elements / chunk_, far_streams) : slab_elements / chunk_;
      width_ = std::min(width, width_);
    } else {
      width_ = std::min({width, block_capacity, along_rows ? slab_elements / short_row : width});
      const int64_t most_rows = std::max(least_slab_rows, round_up(slab_elements / width_, 8));
      chunk_ = std::min(along_.size, even_part(along_.size, most_rows, 8));
    }
    for (const Axis& axis : others_) results_per_chunk_ *= axis.size;
    if (direction_ == Direction::down) narrow_for_threads();
  }

  [[nodiscard]] int64_t chunk() const { return chunk_; }
  [[nodiscard]] int64_t chunks() const { return ceil_div(along_.size, chunk_); }
  [[nodiscard]] int64_t result_count() const { return chunks() * results_per_chunk_; }

  [[nodiscard]] bool is_last() const {
    return chunks() == 1 && std::ranges::none_of(others_, &Axis::reduced);
  }

  /// `positions` may be null.
  Remainder run(std::byte* values, int64_t* positions) const {
    const int64_t width = others_.back().size;
    const int64_t slabs = result_count() / width * ceil_div(width, width_);
    parallel_for(slabs, grain_for(chunk_ * width_ * element_size(compute_) / 8),
                 [&](int64_t begin, int64_t end) {
                   const Scratch<std::byte> staging(
                       is_direct() ? 0 : chunk_ * width_ * element_size(compute_));
                   for (int64_t slab = begin; slab < end; ++slab) {
                     run_slab(slab, staging.data(), values, positions);
                   }
                 });

    Remainder output{values, compute_, {}};
    int64_t stride = results_per_chunk_;
    output.append({chunks(), stride, true});
    for (const Axis& axis : others_) output.append({axis.size, stride /= axis.size, axis.reduced});
    return output;
  }

 private:
  /// Cuts the columns further, which changes no sum, if the slabs are too few to share evenly.
  void narrow_for_threads() {
    constexpr int64_t least_width = 128;
    if (width_ < 2 * least_width) return;
    const int64_t width = others_.back().size;
    const int64_t lines = result_count() / width;
    const int64_t threads = get_num_threads();
    int64_t cuts = ceil_div(width, width_);
    while (lines * cuts % threads != 0 && lines * cuts < 4 * threads) ++cuts;
    width_ = std::clamp(round_up(ceil_div(width, cuts), 16), least_width, width_);
  }

  [[nodiscard]] bool is_direct() const {
    const Axis& vectorised = direction_ == Direction::across ? along_ : others_.back();
    return input_.dtype == compute_ && vectorised.stride == 1;
  }

  void run_slab(int64_t index, std::byte* staging, std::byte* values, int64_t* positions) const {
    const Axis& beside = others_.back();
    const int64_t slabs_per_line = ceil_div(beside.size, width_);
    const int64_t first = index % slabs_per_line * width_;
    int64_t line = index / slabs_per_line;
    const int64_t result = line * beside.size + first;

    int64_t offset = first * beside.stride;
    for (auto axis = others_.rbegin() + 1; axis != others_.rend(); ++axis) {
      offset += line % axis->size * axis->stride;
      line /= axis->size;
    }
    offset += line * chunk_ * along_.stride;

    Block block{input_.data + offset * element_size(input_.dtype), input_.dtype, along_.stride,
                beside.stride};
    int64_t rows = std::min(chunk_, along_.size - line * chunk_);
    int64_t columns = std::min(width_, beside.size - first);
    if (direction_ == Direction::across) {
      std::swap(block.row_step, block.column_step);
      std::swap(rows, columns);
    }
    if (!streams_ && block.is_dense(rows, columns)) input_.ahead.reach(offset, rows * columns);
    if (!is_direct()) {
      const Block staged = Block::dense(staging, compute_, columns);
      copy_block(std::exchange(block, staged), staged, rows, columns);
    }
    reducer_({block.data, rows, columns, block.row_step, values + result * element_size(compute_),
              positions == nullptr ? nullptr : positions + result, streams_});
  }

  const Remainder& input_;
  DType compute_;
  Vector<Axis> others_;
  Axis along_{};
  Direction direction_;
  SlabReducer reducer_;
  /// A slab covers `chunk_` entries of the reduced axis, and `width_` of the last other one.
  int64_t chunk_;
  int64_t width_;
  int64_t results_per_chunk_ = 1;
  /// Whether a slab's rows are read several at once, in place of looking ahead.
  bool streams_ = false;
};

/// Reduces what is left, and hands `finish` the results, in the order of the axes that are kept.
/// They are at `place`, unless that is null.
void reduce_values(const Remainder& input, Reduction reduction, DType compute, std::byte* place,
                   FunctionRef<void(std::byte*)> finish) {
  if (input.next_axis() == input.axes.end()) {
    finish(input.data);
    return;
  }
  const Pass pass(input, reduction, compute);
  const bool writes_place = place != nullptr && pass.is_last();
  const Scratch<std::byte> values(writes_place ? 0 : pass.result_count() * element_size(compute));
  const Reduction rest = sums_terms(reduction) ? Reduction::sum : reduction;
  reduce_values(pass.run(writes_place ? place : values.data(), nullptr), rest, compute, place,
                finish);
}

/// The same for the position of an extreme along one axis.
void locate(const Remainder& input, Reduction reduction, DType compute,
            FunctionRef<void(int64_t*)> finish) {
  const Pass pass(input, reduction, compute);
  const Scratch<std::byte> values(pass.result_count() * element_size(compute));
  const Scratch<int64_t> positions(pass.result_count());
  const Remainder extremes = pass.run(values.data(), positions.data());
  if (pass.chunks() == 1) {
    finish(positions.data());
    return;
  }
  locate(extremes, reduction, compute, [&](int64_t* winners) {
    const int64_t count = pass.result_count() / pass.chunks();
    for (int64_t i = 0; i < count; ++i) {
      winners[i] = winners[i] * pass.chunk() + positions[winners[i] * count + i];
    }
    finish(winners);
  });
}

void divide(std::byte* values, int64_t count, DType dtype, int64_t divisor) {
  visit_float_dtype(dtype, [&]<class T>() {
    for (T& value : std::span(reinterpret_cast<T*>(values), count))
      value /= static_cast<T>(divisor);
  });
}

}  // namespace

void run(const kernel::Reduce& op, Views in, Views out) {
  const View& x = in[0];
  const bool locates = op.reduction == Reduction::argmax || op.reduction == Reduction::argmin;
  const int64_t count = out[0].numel();
  if (x.numel() == 0 || (locates && x.numel() == count)) {
    const double identity = op.reduction == Reduction::prod ? 1 : 0;
    fill(out[0], op.reduction == Reduction::mean ? NAN : identity);
    return;
  }

  const Dims order = memory_order(x);
  Shape kept = x.shape;
  Remainder all{x.data, x.dtype, {}, Lookahead(x)};
  for (const int64_t d : order) {
    const bool reduced = (op.dims >> d & 1) != 0;
    if (reduced) kept[d] = 1;
    all.append({x.shape[d], x.strides[d], reduced});
  }

  // Lone elements still need a pass to become terms.
  if (x.numel() == count && sums_terms(op.reduction))
    all.axes.insert(all.axes.begin(), {1, 1, true});

  const View y = view_of(out[0].data, contiguous_layout(kept, out[0].dtype));
  const auto store = [&](void* results, DType dtype) {
    copy(view_of(results, ordered_layout(kept, order, dtype)), y);
  };
  if (all.next_axis() == all.axes.end()) {
    copy(x, y);
  } else if (locates) {
    locate(all, op.reduction, compute_dtype(x.dtype), [&](int64_t* found) { store(found, int64); });
  } else {
    const DType compute = compute_dtype(y.dtype);
    const bool is_in_order =
        y.dtype == compute && same_order(ordered_layout(kept, order, compute), y);
    reduce_values(all, op.reduction, compute, is_in_order ? y.data : nullptr,
                  [&](std::byte* values) {
                    if (op.reduction == Reduction::mean)
                      divide(values, count, compute, x.numel() / count);
                    if (!is_in_order) store(values, compute);
                  });
  }
}

}  // namespace weft::cpu
