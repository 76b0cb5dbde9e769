#pragma once

#include <array>

#include "backends/cuda/device/async_copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/reduce.h"

// Products of float32 tiles in shared memory. A block keeps some rows of its own, and meets the
// other tensor's 64 at a time. Each own row belongs to 16 threads of one warp.
namespace weft::cuda::tiles {

inline constexpr int threads = 128;
/// The columns of every tile, and the rows of one that the block meets.
inline constexpr int side = 64;
inline constexpr int row_sharers = 16;

using Quad = std::array<float, 4>;

/// The spare quad puts neighbouring rows in different banks.
using Row = std::array<uint4, row_sharers + 1>;

/// A thread's part of a product: a quad for each of its rows.
template <int Rows>
using Patch = std::array<Quad, Rows>;

/// The rows that a block keeps, if each of its threads has `Rows`.
template <int Rows>
inline constexpr int height = Rows * threads / row_sharers;

// Shared memory is twice as quick when the lanes that read the same quad are 1 or 2 apart. So bit 1
// of a lane picks its row, and the other four its seat in that row.

inline __device__ int seat() { return (lane_in_warp() >> 2 << 1) | (lane_in_warp() & 1); }

template <int Rows>
__device__ int own_row(int i) {
  return 2 * (warp_in_block() * Rows + i) + (lane_in_warp() >> 1 & 1);
}

/// The row of the other tile that element `j` of a quad of `dots` belongs to.
inline __device__ int met_row(int j) { return seat() + row_sharers * j; }

template <class Combine>
__device__ float reduce_row(float value, Combine combine) {
#pragma unroll
  for (const int bit : {1, 4, 8, 16}) value = combine(value, shuffle_xor(value, bit));
  return value;
}

inline __device__ Quad quad_of(const Row& row, int i) {
  const uint4 bits = row[i];
  return std::bit_cast<Quad>(bits);
}

/// The dot products of the own rows with the other tile's, which have zeros from column `width`.
template <int Rows>
__device__ Patch<Rows> dots(const Row* own, const Row* other, int width) {
  constexpr int unrolled = 4;
  Patch<Rows> sums{};
  for (int first = 0; first * 4 < width; first += unrolled) {
#pragma unroll
    for (int step = 0; step < unrolled; ++step) {
      Patch<4> b{};
#pragma unroll
      for (int j = 0; j < 4; ++j) b[j] = quad_of(other[met_row(j)], first + step);
#pragma unroll
      for (int i = 0; i < Rows; ++i) {
        const Quad a = quad_of(own[own_row<Rows>(i)], first + step);
#pragma unroll
        for (int k = 0; k < 16; ++k)
          sums[i][k % 4] = fma(a[k / 4], b[k % 4][k / 4], sums[i][k % 4]);
      }
    }
  }
  return sums;
}

/// Adds the other tile's rows to `sums`, with `weights` that are laid out as `dots` gives them. The
/// threads of a row pass those to each other through `exchange`.
template <size_t Rows>
__device__ void add_weighted(Patch<Rows>& sums, const Patch<Rows>& weights, const Row* other,
                             Row* exchange) {
  __syncwarp();
#pragma unroll
  for (size_t i = 0; i < Rows; ++i) {
    exchange[own_row<Rows>(i)][seat()] = std::bit_cast<uint4>(weights[i]);
  }
  __syncwarp();
#pragma unroll 4
  for (int from = 0; from < row_sharers; ++from) {
    Patch<4> b{};
#pragma unroll
    for (int j = 0; j < 4; ++j) b[j] = quad_of(other[from + row_sharers * j], seat());
#pragma unroll
    for (size_t i = 0; i < Rows; ++i) {
      const Quad a = quad_of(exchange[own_row<Rows>(i)], from);
#pragma unroll
      for (int k = 0; k < 16; ++k) sums[i][k % 4] = fma(a[k / 4], b[k / 4][k % 4], sums[i][k % 4]);
    }
  }
}

struct Head {
  int64_t batch;
  int64_t number;
};

/// A float32 [B, H, L, E], whose rows are dense and fit in a tile.
class Heads {
 public:
  explicit Heads(const View& view)
      : length(static_cast<int>(view.shape[2])),
        width(static_cast<int>(view.shape[3])),
        data_(view.as<float>()),
        steps_{view.strides[0], view.strides[1], view.strides[2]},
        packed_(has_aligned_packs(view, 4) &&
                (steps_[0] | steps_[1] | steps_[2] | width) % 4 == 0) {}

  /// Starts to fill a tile of `Height` rows, with zeros where the head has nothing.
  template <int Height>
  __device__ void fetch(Row* tile, Head head, int first) const {
    constexpr int rows_a_turn = threads / row_sharers;
    const int quad = thread_in_block() % row_sharers;
    const int top = thread_in_block() / row_sharers;
    const float* from = row_of(head, first + top) + 4 * quad;
    if (packed_) {
#pragma unroll
      for (int row = 0; row < Height; row += rows_a_turn, from += rows_a_turn * steps_[2]) {
        start_copy<16>(&tile[top + row][quad], from,
                       first + top + row < length && 4 * quad < width);
      }
      return;
    }
#pragma unroll 1
    for (int row = top; row < Height; row += rows_a_turn, from += rows_a_turn * steps_[2]) {
      for (int i = 0; i < 4; ++i) {
        start_copy<4>(reinterpret_cast<float*>(&tile[row][quad]) + i, from + i,
                      first + row < length && 4 * quad + i < width);
      }
    }
  }

  /// Stores this thread's quad of a row, times `factor`, as far as the head has it.
  __device__ void store(Head head, int row, Quad values, float factor) const {
    const int column = 4 * seat();
    if (row >= length || column >= width) return;
#pragma unroll
    for (float& value : values) value *= factor;
    const Reals<float> to(reinterpret_cast<std::byte*>(row_of(head, row)), float32);
    packed_ ? to.store_pack(column, values) : to.store_some(column, 1, width - column, values);
  }

  int length;
  int width;

 private:
  [[nodiscard]] __device__ float* row_of(Head head, int row) const {
    return data_ + head.batch * steps_[0] + head.number * steps_[1] + row * steps_[2];
  }

  float* data_;
  std::array<int64_t, 3> steps_;
  bool packed_;
};

}  // namespace weft::cuda::tiles
