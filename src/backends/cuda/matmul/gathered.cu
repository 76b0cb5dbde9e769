// A block has a tile of the result, and copies its factors into shared memory 16 terms at a time,
// some slices ahead of its sums. With few tiles, the terms are split among blocks too.

#include "backends/cuda/matmul/gathered.h"

#include "backends/cuda/device/arrivals.h"
#include "backends/cuda/device/async_copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/matmul/gathered_cut.h"
#include "backends/cuda/switches.h"
#include "core/dtype.h"
#include "weft/core/cuda.h"

namespace weft::cuda {
namespace {

constexpr int threads = 128;
constexpr int slice_terms = GatheredCut::slice_terms;
/// The threads that copy one term of a slice.
constexpr int copiers = threads / slice_terms;
constexpr int slices_held = 3;

/// A `Move` in two words. `pixel` has 16 bits for each direction, so one sum moves along both.
struct alignas(8) Place {
  static constexpr int pixel_row = 1 << 16;
  /// Outside of every image, whatever is added to it.
  static constexpr int nowhere = -2 * most_gathered_pixels * pixel_row;

  static Place of(const Move& move) {
    return {static_cast<int>(move.offset), static_cast<int>(move.down * pixel_row + move.across)};
  }

  [[nodiscard]] __device__ bool is_within(int last_pixel) const {
    constexpr unsigned signs = 0x8000'8000;
    return (static_cast<unsigned>(pixel | (last_pixel - pixel)) & signs) == 0;
  }

  int offset;
  int pixel;
};

int64_t count_of(const Sizes& sizes) { return sizes[0] * sizes[1] * sizes[2]; }

/// From an index to its place.
class Walk {
 public:
  Walk(const Sizes& sizes, const Moves& moves, const Move& start = {})
      : count_(static_cast<int>(count_of(sizes))),
        sizes_{SmallDivisor(std::max<int64_t>(sizes[0], 1)),
               SmallDivisor(std::max<int64_t>(sizes[1], 1))},
        start_(Place::of(start)) {
    for (int d = 0; d < 3; ++d) moves_[d] = Place::of(sizes[d] > 1 ? moves[d] : Move{});
  }

  [[nodiscard]] constexpr int count() const { return count_; }

  /// How far apart neighbouring indices lie.
  [[nodiscard]] int step() const {
    const auto* const first = std::ranges::find_if(moves_, &Place::offset);
    return first != moves_.end() ? std::abs(first->offset) : INT32_MAX;
  }

  __device__ Place operator[](int index) const {
    if (index >= count_) return {0, Place::nowhere};
    const auto [rest, i] = sizes_[0].divide(index);
    const auto [k, j] = sizes_[1].divide(rest);
    return {start_.offset + i * moves_[0].offset + j * moves_[1].offset + k * moves_[2].offset,
            start_.pixel + i * moves_[0].pixel + j * moves_[1].pixel + k * moves_[2].pixel};
  }

 private:
  int count_ = 0;
  std::array<SmallDivisor, 2> sizes_{};
  std::array<Place, 3> moves_{};
  Place start_{};
};

template <class T>
struct Side {
  Side(const GatheredSide& side, const Sizes& term_sizes)
      : data(reinterpret_cast<const T*>(side.factor.data)),
        bias(reinterpret_cast<const T*>(side.bias)),
        lines(side.lines, side.factor.by_line, side.factor.start),
        terms(term_sizes, side.factor.by_term),
        in_result(side.lines, side.in_result),
        last_pixel(Place::of({0, side.factor.image.height - 1, side.factor.image.width - 1}).pixel),
        bias_step(side.bias_step),
        has_close_terms(terms.step() < lines.step()) {}

  const T* data;
  const T* bias;
  Walk lines;
  Walk terms;
  Walk in_result;
  int last_pixel;
  int64_t bias_step;
  bool has_close_terms;
};

template <class T>
struct Plan {
  std::array<Side<T>, 2> sides;
  Offsets<4> batch;
  T* result;
  T alpha;
  T beta;
  bool has_close_rows;
  std::array<SmallDivisor, 2> tiles{};
  int slices_a_part = 0;
};

/// One factor's share of a slice. The spare columns spread a line over the banks.
template <class T, int Lines>
using Slice = std::array<std::array<T, Lines + 4>, slice_terms>;

/// A thread copies one term of every eighth line. Either way, a warp reads whole sectors, and
/// writes to every bank once.
template <class T, int Lines>
class Copier {
 public:
  __device__ Copier(const Side<T>& side, int64_t start, const Place* lines)
      : data_(side.data + start) {
    const int low = lane_in_warp() % 8;
    const int high = lane_in_warp() / 8;
    const int odd_warp = warp_in_block() % 2;
    term_ = warp_in_block() / 2 * 8 + (side.has_close_terms ? low : 2 * high + odd_warp);
    line_ = side.has_close_terms ? 4 * odd_warp + high : low;
#pragma unroll
    for (size_t i = 0; i < lines_.size(); ++i) lines_[i] = lines[line_ + i * copiers];
  }

  __device__ void fetch(const Side<T>& side, int slice, Slice<T, Lines>& to) const {
    const Place term = side.terms[slice * slice_terms + term_];
#pragma unroll
    for (size_t i = 0; i < lines_.size(); ++i) {
      const Place at{lines_[i].offset + term.offset, lines_[i].pixel + term.pixel};
      start_copy<sizeof(T)>(&to[term_][line_ + i * copiers], data_ + at.offset,
                            at.is_within(side.last_pixel));
    }
  }

 private:
  const T* data_;
  std::array<Place, Lines / copiers> lines_{};
  int term_ = 0;
  int line_ = 0;
};

template <int Count, class T>
__device__ std::array<T, Count> read_run(const T* from) {
  return std::bit_cast<std::array<T, Count>>(load_units<Count * sizeof(T)>(from));
}

/// A block's tile of the result, of which each thread has `Rows` by `Columns`.
template <class T, int Height, int Width, int Rows, int Columns>
struct Tile {
  static constexpr int height = Height;
  static constexpr int width = Width;
  static constexpr int size = Height * Width;
  static_assert(size == threads * Rows * Columns && Height + Width <= threads);

  /// Finds the sums over some slices, and ends with a barrier.
  __device__ void sum(const Plan<T>& plan, const std::array<int64_t, 4>& starts, int first,
                      int end) {
    const Copier<T, Height> left(plan.sides[0], starts[0], lines.data());
    const Copier<T, Width> right(plan.sides[1], starts[1], lines.data() + Height);
    const auto fetch = [&](int slice, int slot) {
      if (slice < end) {
        left.fetch(plan.sides[0], slice, held[slot].left);
        right.fetch(plan.sides[1], slice, held[slot].right);
      }
      end_batch();
    };
    // Shared memory is twice as quick when the lanes that read the same run are 1 or 2 apart.
    const int pair = thread_in_block() / 4;
    const int row = (pair / (Width / Columns / 2) * 2 + thread_in_block() / 2 % 2) * Rows;
    const int column = (pair % (Width / Columns / 2) * 2 + thread_in_block() % 2) * Columns;

    std::array<std::array<T, Columns>, Rows> own{};
#pragma unroll
    for (int slot = 0; slot < slices_held - 1; ++slot) fetch(first + slot, slot);
    for (int slice = first, slot = 0; slice < end; ++slice, slot = (slot + 1) % slices_held) {
      wait_for_batches<slices_held - 2>();
      __syncthreads();
      fetch(slice + slices_held - 1, (slot + slices_held - 1) % slices_held);
#pragma unroll
      for (int term = 0; term < slice_terms; ++term) {
        const std::array a = read_run<Rows>(&held[slot].left[term][row]);
        const std::array b = read_run<Columns>(&held[slot].right[term][column]);
#pragma unroll
        for (int n = 0; n < Rows * Columns; ++n) {
          T& total = own[n / Columns][n % Columns];
          total = fma(a[n / Columns], b[n % Columns], total);
        }
      }
    }
    __syncthreads();
#pragma unroll
    for (int n = 0; n < Rows * Columns; ++n) {
      sums[row + n / Columns][column + n % Columns] = own[n / Columns][n % Columns];
    }
    __syncthreads();
  }

  struct Slices {
    Slice<T, Height> left;
    Slice<T, Width> right;
  };

  union {
    std::array<Slices, slices_held> held;
    std::array<std::array<T, Width + 1>, Height> sums;
  };
  /// Of the tile's rows, and then of its columns.
  std::array<Place, Height + Width> lines;
  std::array<int, Height + Width> in_result;
  std::array<T, Height + Width> biases;
};

/// The grid is tiles by parts. `parts` has room for all of their sums, if there are several.
template <class T, class Tile>
__global__ void __launch_bounds__(threads, sizeof(T) == 4 ? 4 : 2)
    multiply_tiles(const __grid_constant__ Plan<T> plan, T* parts, Arrivals arrivals) {
  Tile& tile = *dynamic_shared<Tile>();
  const auto [rest, across] = plan.tiles[1].divide(static_cast<int>(blockIdx.x));
  const auto [matrix, down] = plan.tiles[0].divide(rest);
  const std::array<int64_t, 4> starts = plan.batch[matrix];
  const int thread = thread_in_block();
  if (thread < Tile::height + Tile::width) {
    const bool is_row = thread < Tile::height;
    const Side<T>& side = plan.sides[is_row ? 0 : 1];
    const int line =
        is_row ? down * Tile::height + thread : across * Tile::width + thread - Tile::height;
    tile.lines[thread] = side.lines[line];
    tile.in_result[thread] = line < side.lines.count() ? side.in_result[line].offset : -1;
    // Adding -0 changes nothing, not even a zero's sign.
    tile.biases[thread] = side.bias != nullptr && line < side.lines.count()
                              ? side.bias[starts[3] + line * side.bias_step]
                              : -T{0};
  }
  __syncthreads();
  const int first = static_cast<int>(blockIdx.y) * plan.slices_a_part;
  const int slices = (plan.sides[0].terms.count() + slice_terms - 1) / slice_terms;
  tile.sum(plan, starts, first, std::min(first + plan.slices_a_part, slices));

  // Neighbouring threads now take neighbours in the result.
  constexpr int count = Tile::size / threads;
  const auto row_of = [&](int i) {
    return plan.has_close_rows ? thread % Tile::height : (thread + i * threads) / Tile::width;
  };
  const auto column_of = [&](int i) {
    return plan.has_close_rows ? (thread + i * threads) / Tile::height : thread % Tile::width;
  };
  std::array<T, count> totals{};
#pragma unroll
  for (int i = 0; i < count; ++i) totals[i] = tile.sums[row_of(i)][column_of(i)];

  if (gridDim.y > 1) {
    T* const own = parts + int64_t{blockIdx.x} * gridDim.y * Tile::size + thread;
#pragma unroll
    for (int i = 0; i < count; ++i) own[blockIdx.y * Tile::size + i * threads] = totals[i];
    if (!arrivals.is_last(blockIdx.x, gridDim.y)) return;
    totals = {};
#pragma unroll(64 / count)
    for (unsigned part = 0; part < gridDim.y; ++part) {
#pragma unroll
      for (int i = 0; i < count; ++i)
        totals[i] += load_fresh(own + part * Tile::size + i * threads);
    }
  }

  T* const result = plan.result + starts[2];
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const int row = row_of(i);
    const int column = Tile::height + column_of(i);
    if ((tile.in_result[row] | tile.in_result[column]) < 0) continue;
    T& element = result[tile.in_result[row] + tile.in_result[column]];
    const T value = fma(plan.alpha, totals[i], tile.biases[row] + tile.biases[column]);
    element = plan.beta != 0 ? fma(plan.beta, element, value) : value;
  }
}

template <class Tile, class T>
void multiply_in(Gpu& gpu, const GatheredCut& cut, Plan<T> plan) {
  plan.tiles = {SmallDivisor(ceil_div(plan.sides[0].lines.count(), Tile::height)),
                SmallDivisor(ceil_div(plan.sides[1].lines.count(), Tile::width))};
  plan.slices_a_part = static_cast<int>(cut.slices_a_part);
  const Scratch<T> sums(gpu, cut.parts > 1 ? cut.tiles * cut.parts * Tile::size : 0);
  launch(
      gpu, multiply_tiles<T, Tile>,
      {{static_cast<unsigned>(cut.tiles), static_cast<unsigned>(cut.parts)}, threads, sizeof(Tile)},
      plan, sums.data(), Arrivals(gpu));
}

}  // namespace

bool can_gather(DType dtype, bool forbids_tf32) {
  if (!are_own_kernels_wanted()) return false;
  return dtype == float64 || (dtype == float32 && (forbids_tf32 || !is_tf32_allowed()));
}

void multiply_gathered(Gpu& gpu, GatheredProduct product) {
  auto& [rows, columns] = product.sides;
  Axes<4> batch = product.batch;
  if (count_of(rows.lines) < count_of(columns.lines)) {
    std::swap(rows, columns);
    batch = {};
    for (int d = 0; d < product.batch.rank(); ++d) {
      Axis<4> axis = product.batch[d];
      std::swap(axis.strides[0], axis.strides[1]);
      batch.append(axis);
    }
  }
  const auto cut = GatheredCut::best(batch.numel(), count_of(rows.lines), count_of(columns.lines),
                                     count_of(product.terms));
  visit_float_dtype(product.dtype, [&]<class T>() {
    Plan<T> plan{{Side<T>(rows, product.terms), Side<T>(columns, product.terms)},
                 Offsets(batch),
                 reinterpret_cast<T*>(product.result),
                 static_cast<T>(product.alpha),
                 static_cast<T>(product.beta),
                 false};
    plan.has_close_rows = plan.sides[0].in_result.step() < plan.sides[1].in_result.step();
    if (cut.width == 16) return multiply_in<Tile<T, 64, 16, 4, 2>>(gpu, cut, plan);
    if (cut.width == 32) return multiply_in<Tile<T, 32, 32, 4, 2>>(gpu, cut, plan);
    multiply_in<Tile<T, 64, 64, 8, 4>>(gpu, cut, plan);
  });
}

}  // namespace weft::cuda
