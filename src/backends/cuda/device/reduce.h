#pragma once

#include <array>
#include <bit>
#include <limits>
#include <type_traits>

#include "backends/cuda/device/threads.h"
#include "core/arithmetic.h"

// Threads combine their values in a fixed tree, so a result repeats bit for bit. Every thread of
// the warp, or of the block, has to make the call: one with nothing to add passes the identity.
namespace weft::cuda {

/// `value` as `move(word)` gives each of its 32-bit words. It may be any plain struct.
template <class T, class Move>
__device__ T shuffle_words(T value, Move move) {
  auto words = std::bit_cast<std::array<unsigned, sizeof(T) / sizeof(unsigned)>>(value);
#pragma unroll
  for (unsigned& word : words) word = move(word);
  return std::bit_cast<T>(words);
}

/// The value of the lane whose number differs from this one's in `bits`.
template <class T>
__device__ T shuffle_xor(T value, int bits) {
  return shuffle_words(value,
                       [&](unsigned word) { return __shfl_xor_sync(all_lanes, word, bits); });
}

/// The value of `lane`, modulo 32.
template <class T>
__device__ T shuffle_from(T value, int lane) {
  return shuffle_words(value, [&](unsigned word) { return __shfl_sync(all_lanes, word, lane); });
}

/// Combines each run of `lanes` threads, a power of two, and gives all of them the result.
/// `combine` is commutative.
template <class T, class Combine>
__device__ T warp_reduce(T value, Combine combine, int lanes = warp_size) {
  for (int bit = lanes / 2; bit > 0; bit /= 2) value = combine(value, shuffle_xor(value, bit));
  return value;
}

/// The same for runs of any power of two that divides the block.
template <class T, class Combine>
__device__ T group_reduce(T value, Combine combine, int threads) {
  if (threads <= warp_size) return warp_reduce(value, combine, threads);
  WEFT_SHARED(T, of_warp, warp_size);
  value = warp_reduce(value, combine);
  __syncthreads();  // An earlier call's values may not all have been read.
  if (lane_in_warp() == 0) of_warp[warp_in_block()] = value;
  __syncthreads();
  const int warps = threads / warp_size;
  const int first = warp_in_block() & -warps;
  value = of_warp[first];
  for (int warp = 1; warp < warps; ++warp) value = combine(value, of_warp[first + warp]);
  return value;
}

/// The same for the whole block, whose size is a power of two from 32.
template <class T, class Combine>
__device__ T block_reduce(T value, Combine combine) {
  return group_reduce(value, combine, threads_in_block());
}

// Ways to combine values, each with the value that changes nothing. Integers wrap, and NaN wins.

template <class T>
__device__ bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression): this form takes integers too.
}

struct Sum {
  template <class T>
  static constexpr T identity = 0;
  template <class T>
  __device__ T operator()(T a, T b) const {
    return wrapping_add(a, b);
  }
};

struct Product {
  template <class T>
  static constexpr T identity = 1;
  template <class T>
  __device__ T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
    } else {
      return a * b;
    }
  }
};

struct Largest {
  template <class T>
  static constexpr T identity =
      std::is_integral_v<T> ? std::numeric_limits<T>::min() : -std::numeric_limits<T>::infinity();
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a > b || is_nan(a) ? a : b;
  }
};

struct Smallest {
  template <class T>
  static constexpr T identity =
      std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a < b || is_nan(a) ? a : b;
  }
};

}  // namespace weft::cuda
