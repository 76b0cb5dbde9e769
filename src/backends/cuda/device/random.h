#pragma once

#include <cuda_runtime.h>

#include "core/philox.h"

namespace weft::cuda {

/// Words `2i` and `2i + 1` of the stream, the first as the upper half.
inline __device__ uint64_t word_pair(RandomStream stream, int64_t i) {
  const RandomBlock words = philox(stream, static_cast<uint64_t>(i / 2));
  return i % 2 == 0 ? uint64_t{words.a} << 32 | words.b : uint64_t{words.c} << 32 | words.d;
}

/// Draw `i` in [0, range). It is biased by less than range / 2^64.
inline __device__ uint64_t draw_below(uint64_t range, RandomStream stream, int64_t i) {
  return __umul64hi(word_pair(stream, i), range);
}

}  // namespace weft::cuda
