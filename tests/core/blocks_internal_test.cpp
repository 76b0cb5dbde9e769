#include <cstring>
#include <thread>

#include "core/blocks.h"
#include "core/scoped_value.h"
#include "support/expect.h"

namespace weft::test {
namespace {

constexpr std::array<size_t, 8> sizes = {1,       64,       65, 1000, 256 << 10, (256 << 10) + 1,
                                         2 << 20, 5'000'001};

TEST(Blocks, AreAlignedAndDoNotOverlap) {
  for (const size_t bytes : sizes) {
    auto* const first = static_cast<char*>(allocate_block(bytes));
    auto* const second = static_cast<char*>(allocate_block(bytes));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(first) % 64, 0U);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(second) % 64, 0U);
    std::memset(first, 1, bytes);
    std::memset(second, 2, bytes);
    EXPECT_EQ(first[0] + first[bytes - 1], 2) << bytes;
    free_block(first, bytes);
    free_block(second, bytes);
  }
}

TEST(Blocks, AreReused) {
#ifdef WEFT_ADDRESS_SANITIZER
  GTEST_SKIP() << "the cache is off under AddressSanitizer, which must see every free";
#endif
  for (const size_t bytes : sizes) {
    auto* const first = static_cast<char*>(allocate_block(bytes));
    // The system could hand out the same address again, but not with this still in it.
    const size_t mark = std::max<size_t>(bytes, 64) - 1;
    first[mark] = 42;
    free_block(first, bytes);
    auto* const second = static_cast<char*>(allocate_block(bytes));
    EXPECT_EQ(static_cast<void*>(second), static_cast<void*>(first)) << bytes;
    EXPECT_EQ(second[mark], 42) << bytes;
    free_block(second, bytes);
  }
}

TEST(Blocks, ThatAreAParallelLoopsScratchStayWithTheirThread) {
#ifdef WEFT_ADDRESS_SANITIZER
  GTEST_SKIP() << "the cache is off under AddressSanitizer, which must see every free";
#endif
  const auto scratch_address = [](bool in_loop) {
    const ScopedValue inside(thread_state.in_parallel_loop, in_loop);
    return reinterpret_cast<uintptr_t>(Scratch<std::byte>(3 << 20).data());
  };
  clear_block_caches();
  const uintptr_t own = scratch_address(true);
  std::thread([&] { EXPECT_NE(scratch_address(true), own); }).join();
  EXPECT_NE(scratch_address(false), own);
  EXPECT_EQ(scratch_address(true), own);
  clear_block_caches();
}

TEST(Blocks, AreKeptForARepeatedStepButNotForASingleOne) {
#ifdef WEFT_ADDRESS_SANITIZER
  GTEST_SKIP() << "the cache is off under AddressSanitizer, which must see every free";
#endif
  constexpr size_t bytes = size_t{512} << 20;
  const auto cached_after_step = [] {
    std::array<void*, 4> blocks{};
    for (void*& block : blocks) block = allocate_block(bytes);
    for (void* block : blocks) free_block(block, bytes);
    return cached_block_bytes() / bytes;
  };
  clear_block_caches();
  EXPECT_EQ(cached_after_step(), 2U);
  EXPECT_EQ(cached_after_step(), 4U);
  clear_block_caches();
  EXPECT_EQ(cached_after_step(), 2U);
  clear_block_caches();
}

TEST(Blocks, OfAnOldSizeMakeWayForANewOne) {
#ifdef WEFT_ADDRESS_SANITIZER
  GTEST_SKIP() << "the cache is off under AddressSanitizer, which must see every free";
#endif
  constexpr size_t gib = size_t{1} << 30;
  clear_block_caches();
  for (int step = 0; step < 2; ++step) {
    const Scratch<std::byte> first(gib);
    const Scratch<std::byte> second(gib);
  }
  EXPECT_EQ(cached_block_bytes(), 2 * gib);
  {
    const Scratch<std::byte> other(2 * gib);
    EXPECT_EQ(cached_block_bytes(), gib);
  }
  clear_block_caches();
}

TEST(Blocks, OneOverTheLimitLeavesTheOthersCached) {
#ifdef WEFT_ADDRESS_SANITIZER
  GTEST_SKIP() << "the cache is off under AddressSanitizer, which must see every free";
#endif
  clear_block_caches();
  limit_block_caches(4096);
  for (const size_t bytes : {1024, 8192}) free_block(allocate_block(bytes), bytes);
  EXPECT_EQ(cached_block_bytes(), 1024U);
  limit_block_caches(std::nullopt);
}

TEST(Blocks, ScratchWhoseBytesWouldWrapAroundIsRefused) {
#ifdef WEFT_ADDRESS_SANITIZER
  GTEST_SKIP() << "AddressSanitizer ends the program at such a request";
#endif
  EXPECT_FAILS(Scratch<int64_t>((int64_t{1} << 61) + 1), OutOfMemory, "refused");
}

TEST(Blocks, OutliveTheThreadThatMadeThem) {
  for (const size_t bytes : sizes) {
    Tensor made;
    std::thread([&] { made = ones(bytes, {.dtype = uint8}); }).join();
    EXPECT_EQ(sum(made).item<int64_t>(), static_cast<int64_t>(bytes));
    std::thread([dying = std::move(made)] {}).join();
  }
}

}  // namespace
}  // namespace weft::test
