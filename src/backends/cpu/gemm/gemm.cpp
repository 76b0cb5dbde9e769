// Blocking for the caches. A task owns a block of C and packs its own panels of B, so threads never
// wait for each other. Only the cuts along the depth affect the result, and those follow the shape.

#include "backends/cpu/gemm/gemm.h"

#include <algorithm>
#include <array>
#include <optional>

#include "backends/cpu/gemm/block_sums.h"
#include "backends/cpu/gemm/dots.h"
#include "backends/cpu/gemm/packed_strip.h"
#include "backends/cpu/gemm/planning.h"
#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu {
namespace {

/// A matrix of up to this size is likely to be in L3.
constexpr int64_t near_bytes = int64_t{4} << 20;

/// With up to this many rows of A, a large B is better streamed than packed.
constexpr int64_t most_streaming_rows = 24;
/// With up to this many, a B that stays in L2 is not worth packing either.
constexpr int64_t most_unpacked_rows = 48;

template <class T>
class BlockedGemm {
 public:
  explicit BlockedGemm(const Gemm<T>& problem)
      : p_(problem),
        kernel_(Microkernel<T>::active()),
        depth_step_(std::min(p_.depth, even_part(p_.depth, pass_depth(), unrolled_depth))),
        borrows_b_(borrows_b()),
        width_(borrows_b_ ? kernel_.borrowed_width(p_.rows, p_.columns)
                          : kernel_.panel_width(p_.columns)) {
    if (p_.in_pairs) kernel_.multiply = kernel_.multiply_pairs;
    // Each block of columns reads A again. If A can stay in L2, smaller blocks leave it room there.
    const bool a_is_far = p_.rows * p_.depth > 2 * kernel_.panel_block;
    const int64_t block =
        a_is_far && !is_near_layer() ? kernel_.panel_block : kernel_.panel_block / 2;
    const int64_t widest = std::max(width_, block / depth_step_ / width_ * width_);
    const int64_t worthwhile = cycles() / grain_for(1);
    const int64_t threads = std::clamp<int64_t>(worthwhile, 1, get_num_threads());

    // A thread that owns whole rows shares no line of C, and finds its rows of A in its own cache,
    // where the last op left them.
    int64_t row_cuts = std::clamp<int64_t>(p_.rows / rows_worth_a_cut(), 1, threads);
    while (threads % row_cuts != 0) --row_cuts;

    // Threads that are left over go to the longer side.
    const int64_t panels = ceil_div(p_.columns, width_);
    int64_t column_cuts = ceil_div(p_.columns, widest);
    while (row_cuts * column_cuts % threads != 0 && row_cuts * column_cuts < 8 * threads) {
      const bool tall = p_.rows / row_cuts > 2 * p_.columns / column_cuts;
      ++(tall || panels / (column_cuts + 1) < 2 ? row_cuts : column_cuts);
    }
    block_rows_ = ceil_div(p_.rows, row_cuts);
    block_columns_ = ceil_div(panels, column_cuts) * width_;
  }

  void run() const {
    const T* const kept = kept_panels();
    const int64_t row_blocks = ceil_div(p_.rows, block_rows_);
    const int64_t blocks = row_blocks * ceil_div(p_.columns, block_columns_);
    const int64_t column_blocks = blocks / row_blocks;
    parallel_for(blocks, grain_for(cycles() / blocks), [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        const int64_t row = block / column_blocks * block_rows_;
        const int64_t column = block % column_blocks * block_columns_;
        run_block({row, std::min(block_rows_, p_.rows - row)},
                  {column, std::min(block_columns_, p_.columns - column)}, kept);
      }
    });
  }

 private:
  static constexpr int64_t size = sizeof(T);

  /// Whether B is frozen, and A is small enough to pass from op to op in the caches.
  [[nodiscard]] bool is_near_layer() const {
    return p_.packings != nullptr && !outgrows_l2<T>(p_.rows * p_.depth);
  }

  /// Whether B is large, wide and little used. It is then best read along a few rows at a time.
  [[nodiscard]] bool streams_b() const {
    return p_.rows <= most_streaming_rows && p_.b.column_step == 1 &&
           p_.columns > 16 * kernel_.lanes && p_.depth * p_.columns > kernel_.panel_block;
  }

  [[nodiscard]] int64_t pass_depth() const {
    if (!streams_b()) return kernel_.pass_depth;
    // Main memory needs the hardware's help. From L3, it matters more to revisit C less.
    return p_.depth * p_.columns * size > near_bytes ? streamed_depth : 2 * streamed_depth;
  }

  /// A product of few rows is bound by reading B, the more so if B is too large for L2.
  [[nodiscard]] int64_t cycles() const {
    const int64_t elements = p_.columns * p_.depth;
    const int64_t least_rows = elements > 2 * kernel_.panel_block ? 64 : few_rows;
    return product_cycles<T>(std::max(p_.rows, least_rows) * tiled_columns<T>(p_.columns),
                             p_.depth);
  }

  /// Each cut of the rows packs B once more, which costs more the farther away B is. A trained
  /// weight that every thread reads must also be taken back from each one's cache to be updated.
  [[nodiscard]] int64_t rows_worth_a_cut() const {
    const int64_t elements = p_.depth * p_.columns;
    if (p_.packings != nullptr || elements <= kernel_.panel_block) return 48;
    return elements * size <= near_bytes ? 128 : 256;
  }

  /// Whether to pack B would cost more than it saves: it is used little, or is whole vectors in L1.
  [[nodiscard]] bool borrows_b() const {
    if (p_.b.column_step != 1 || p_.b.row_step <= 0) return false;
    const bool is_near = p_.depth * p_.columns <= kernel_.panel_block;
    const bool fits_l1 = depth_step_ * p_.b.row_step * size <= l1_bytes;
    return p_.rows <= (is_near ? most_unpacked_rows : most_streaming_rows) ||
           (fits_l1 && p_.columns % kernel_.lanes == 0);
  }

  /// Whether A is transposed with its columns far apart, and tiles read many of them or often.
  [[nodiscard]] bool packs_a() const {
    return p_.a.column_step * size >= 512 && p_.a.row_step == 1 &&
           (depth_step_ >= 128 || p_.columns > 2 * width_);
  }

  /// All of a frozen B, packed one pass after another; or null.
  [[nodiscard]] const T* kept_panels() const {
    if (p_.packings == nullptr || borrows_b_) return nullptr;
    const Packings::Key key{reinterpret_cast<intptr_t>(p_.b.data),
                            p_.b.row_step,
                            p_.b.column_step,
                            p_.depth,
                            p_.columns,
                            depth_step_};
    const auto bytes = static_cast<size_t>(p_.depth * round_up(p_.columns, width_) * size);
    return static_cast<const T*>(p_.packings->find(key, bytes, [&](void* space) {
      for (int64_t k = 0; k < p_.depth; k += depth_step_) {
        kernel_.pack(p_.b.from(k, 0), std::min(depth_step_, p_.depth - k), p_.columns, width_,
                     static_cast<T*>(space) + k * round_up(p_.columns, width_));
      }
    }));
  }

  /// The kept panels of one pass over one block of columns.
  [[nodiscard]] std::span<const T> kept_block(const T* kept, int64_t k, int64_t column) const {
    const int64_t depth = std::min(depth_step_, p_.depth - k);
    const int64_t all_columns = round_up(p_.columns, width_);
    return {kept + k * all_columns + column * depth,
            static_cast<size_t>(std::min(block_columns_, all_columns - column) * depth)};
  }

  /// Those that come next. A model's other layers have pushed them out of the caches.
  [[nodiscard]] UpcomingRows kept_after(const T* kept, int64_t k, Range columns) const {
    const bool is_last_pass = k + depth_step_ >= p_.depth;
    if (is_last_pass && columns.end() == p_.columns) return {};
    const std::span<const T> next = is_last_pass ? kept_block(kept, 0, columns.end())
                                                 : kept_block(kept, k + depth_step_, columns.first);
    return {next.data(), 1, std::ssize(next), 0};
  }

  /// What the pass from `k` will pack of `b`, or of A's transpose.
  [[nodiscard]] UpcomingRows packed_from(Matrix<T> b, int64_t k, Range columns) const {
    const int64_t depth = std::min(depth_step_, p_.depth - k);
    if (depth <= 0) return {};
    const T* const data = b.from(k, columns.first).data;
    if (b.column_step == 1) return {data, depth, columns.count, b.row_step};
    if (b.row_step == 1) return {data, columns.count, depth, b.column_step};
    return {};
  }

  /// What is read after one strip of a block, in the pass from `k`.
  [[nodiscard]] Upcoming after(Range strip, int64_t k, Range rows, Range columns,
                               const T* kept) const {
    const bool is_last = strip.end() == rows.end();
    Upcoming next;
    if (packs_a()) {
      const int64_t row = is_last ? rows.first : strip.end();
      next.a = packed_from(p_.a.transposed(), is_last ? k + depth_step_ : k,
                           {row, std::min(PackedStrip<T>::most_rows, rows.end() - row)});
    }
    // Fewer rows leave no time between their own reads to fetch in.
    if (!is_last || borrows_b_ || rows.count <= most_streaming_rows) return next;
    if (kept == nullptr) {
      next.b = packed_from(p_.b, k + depth_step_, columns);
    } else if (is_near_layer()) {
      next.b = kept_after(kept, k, columns);
    }
    return next;
  }

  /// Whether a block of C has others beside it, is revisited often, and stays in the caches.
  [[nodiscard]] bool sums_apart() const {
    return block_columns_ < p_.columns && p_.depth > 3 * kernel_.pass_depth &&
           block_rows_ * block_columns_ <= 4 * kernel_.panel_block;
  }

  void run_block(Range rows, Range columns, const T* kept) const {
    const bool packs_b = kept == nullptr && !borrows_b_;
    const Scratch<T> packed_b(packs_b ? depth_step_ * round_up(columns.count, width_) : 0);
    const BlockSums<T> sums(
        Block::dense(p_.c, dtype_of<T>, p_.columns).from(rows.first, columns.first), rows.count,
        columns.count, sums_apart(), p_.accumulates);
    std::optional<PackedStrip<T>> packed_a;
    if (packs_a()) packed_a.emplace(depth_step_);
    const int64_t height =
        even_part(rows.count, packed_a ? PackedStrip<T>::most_rows : strip_rows, 12);
    const int64_t column_step = packed_a ? PackedStrip<T>::column_step : p_.a.column_step;
    const Vector<int64_t> a_columns = spaced_offsets(depth_step_, column_step);
    std::array<int64_t, strip_rows> a_rows;
    std::array<int64_t, strip_rows> c_rows;
    for (int64_t i = 0; i < std::min(height, rows.count); ++i) {
      a_rows[i] = packed_a ? packed_a->row_offset(i) : i * p_.a.row_step;
      c_rows[i] = i * sums.row_step();
    }

    for (int64_t k = 0; k < p_.depth; k += depth_step_) {
      const int64_t depth = std::min(depth_step_, p_.depth - k);
      const Matrix<T> b = p_.b.from(k, columns.first);
      Panels<T> panels = Panels<T>::borrowed(b, columns.count, width_);
      if (packs_b) {
        panels = kernel_.pack(b, depth, columns.count, width_, packed_b.data());
      } else if (kept != nullptr) {
        panels = {kept_block(kept, k, columns.first).data(), columns.count, width_, width_,
                  depth * width_};
      }
      for (int64_t row = rows.first; row < rows.end(); row += height) {
        const Range strip{row, std::min(height, rows.end() - row)};
        const Matrix<T> a = p_.a.from(row, k);
        if (packed_a) packed_a->pack(a, strip.count, depth);
        Upcoming upcoming = after(strip, k, rows, columns, kept);
        panels.upcoming = &upcoming;
        kernel_.multiply(
            {packed_a ? packed_a->data() : a.data, std::span(a_rows).first(strip.count),
             std::span(a_columns).first(depth), column_step, is_near_layer()},
            panels, target(sums.row(row - rows.first), c_rows.data(), columns.first, k == 0));
      }
    }
    sums.write_back();
  }

  [[nodiscard]] Target<T> target(T* data, const int64_t* rows, int64_t column,
                                 bool is_first_pass) const {
    return {.data = data,
            .rows = rows,
            .accumulates = p_.accumulates || !is_first_pass,
            .alpha = p_.alpha,
            .bias = is_first_pass && p_.bias != nullptr ? p_.bias + column : nullptr,
            .is_far = outgrows_l2<T>(p_.rows * p_.columns)};
  }

  const Gemm<T>& p_;
  Microkernel<T> kernel_;
  int64_t depth_step_;
  bool borrows_b_;
  int64_t width_;
  int64_t block_rows_;
  int64_t block_columns_;
};

/// Whether the product's rows would leave much of a vector empty, and a column of A fills several.
template <class T>
bool is_better_transposed(const Gemm<T>& p) {
  const int64_t lanes = Microkernel<T>::active().lanes;
  return p.a.row_step == 1 && p.columns < lanes && p.rows >= 2 * lanes &&
         2 * p.depth >= p.columns * p.columns;
}

template <class T>
void multiply_transposed(const Gemm<T>& problem) {
  // A copy, or each store to C would have its fields read anew.
  const Gemm<T> p = problem;
  const Scratch<T> sums(p.columns * p.rows);
  gemm<T>({p.columns, p.rows, p.depth, p.b.transposed(), p.a.transposed(), sums.data()});
  for (int64_t j = 0; j < p.columns; ++j) {
    for (int64_t i = 0; i < p.rows; ++i) p.finish(i, j, sums[j * p.rows + i]);
  }
}

}  // namespace

template <class T>
void gemm(const Gemm<T>& problem) {
  Gemm<T> p = problem;
  // One column is the same memory as one row, and the kernels' vectors run along rows.
  if (p.columns == 1 && p.rows > 1 && p.bias == nullptr) {
    p.a = problem.b.transposed();
    p.b = problem.a.transposed();
    std::swap(p.rows, p.columns);
    // What is now B is not the frozen factor.
    p.packings = nullptr;
  }
  if (!p.in_pairs && goes_by_dots(p.rows, p.depth, p.a, p.b)) {
    multiply_few_rows(p);
  } else if (!p.in_pairs && has_few_columns(p)) {
    multiply_few_columns(p);
  } else if (!p.in_pairs && is_better_transposed(p)) {
    multiply_transposed(p);
  } else {
    BlockedGemm<T>(p).run();
  }
}

template void gemm(const Gemm<float>&);
template void gemm(const Gemm<double>&);

}  // namespace weft::cpu
