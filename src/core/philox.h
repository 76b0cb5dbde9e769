#pragma once

#include <cstdint>

namespace weft {

/// The random bits of one draw: 2^64 blocks of four words, each computed from its index alone.
struct RandomStream {
  uint64_t seed;
  uint64_t draw;
};

struct RandomBlock {
  uint32_t a, b, c, d;
};

/// Philox4x32-10, from Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
/// The seed is the key; the block's index and then the draw are the counter.
[[nodiscard]] constexpr RandomBlock philox(RandomStream stream, uint64_t block) {
  const auto low = [](uint64_t value) { return static_cast<uint32_t>(value); };
  const auto high = [](uint64_t value) { return static_cast<uint32_t>(value >> 32); };

  RandomBlock x{low(block), high(block), low(stream.draw), high(stream.draw)};
  uint32_t key0 = low(stream.seed);
  uint32_t key1 = high(stream.seed);
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD251'1F53} * x.a;
    const uint64_t second = uint64_t{0xCD9E'8D57} * x.c;
    x = {high(second) ^ x.b ^ key0, low(second), high(first) ^ x.d ^ key1, low(first)};
    key0 += 0x9E37'79B9;
    key1 += 0xBB67'AE85;
  }
  return x;
}

}  // namespace weft
