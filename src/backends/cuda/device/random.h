#pragma once

#include <cuda_runtime.h>

#include <array>
#include <limits>

#include "core/philox.h"

namespace weft::cuda {

/// Words `2i` and `2i + 1` of the stream, the first as the upper half.
inline __device__ uint64_t word_pair(RandomStream stream, int64_t i) {
  const RandomBlock words = philox(stream, static_cast<uint64_t>(i / 2));
  return i % 2 == 0 ? uint64_t{words.a} << 32 | words.b : uint64_t{words.c} << 32 | words.d;
}

/// A draw in [0, 1), from the upper `bits` of a random word.
template <class T, class Word>
__device__ T unit_draw(Word word, int bits) {
  const T unit = T{1} / static_cast<T>(int64_t{1} << bits);
  return static_cast<T>(word >> (8 * sizeof(Word) - bits)) * unit;
}

/// `Count` of the stream's float32 draws in [0, 1), from any `first`.
template <int Count>
__device__ std::array<float, Count> float_draws(RandomStream stream, int64_t first) {
  constexpr int bits = std::numeric_limits<float>::digits;
  std::array<float, Count> draws{};
  RandomBlock words{};
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const auto index = static_cast<uint64_t>(first + i);
    if (i == 0 || index % 4 == 0) words = philox(stream, index / 4);
    const uint32_t even = index % 4 == 0 ? words.a : words.c;
    const uint32_t odd = index % 4 == 1 ? words.b : words.d;
    draws[i] = unit_draw<float>(index % 2 == 0 ? even : odd, bits);
  }
  return draws;
}

/// Draw `i` in [0, range). It is biased by less than range / 2^64.
inline __device__ uint64_t draw_below(uint64_t range, RandomStream stream, int64_t i) {
  return __umul64hi(word_pair(stream, i), range);
}

}  // namespace weft::cuda
