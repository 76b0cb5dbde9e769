#include <cstdlib>
#include <memory>

#include "support/expect.h"
#include "support/plug_in.h"

namespace weft::test {
namespace {

constexpr int64_t mib = 1 << 20;

/// Gives out at most `budget` bytes at a time.
struct Budgeted final : Allocator {
  void* allocate(size_t bytes) override {
    if (live + bytes > budget) return nullptr;
    live += bytes;
    return std::malloc(bytes);
  }
  void deallocate(void* block, size_t bytes) noexcept override {
    live -= bytes;
    std::free(block);
  }

  size_t budget = 1000;
  size_t live = 0;
};

TEST(Allocator, ServesNewTensorsAndOutlivesThem) {
  const Tensor before = ones(10);
  auto allocator = std::make_shared<Budgeted>();
  const std::weak_ptr<Budgeted> watched = allocator;
  set_allocator(std::move(allocator));
  Tensor doubled = before + before;
  EXPECT_FAILS(zeros(1000), OutOfMemory, "your allocator", "4000 bytes");
  set_allocator(nullptr);

  EXPECT_EQ(watched.lock()->live, 40U);
  EXPECT_IDENTICAL(doubled, full(10, 2.0));
  doubled = Tensor();
  EXPECT_TRUE(watched.expired());
}

TEST(MemoryStats, CountEachDevicesLiveTensors) {
  for (const Device device : {Device::cpu(), Device::meta(), last_gpu()}) {
    const int64_t start = memory_stats(device).allocated_bytes;
    reset_peak_memory_stats(device);
    const Tensor kept = empty(100, {.device = device});
    const Tensor view = kept[Slice(0, 10)];
    static_cast<void>(empty(50, {.dtype = float64, .device = device}));
    EXPECT_EQ(memory_stats(device).allocated_bytes, start + 400) << device;
    EXPECT_EQ(memory_stats(device).peak_allocated_bytes, start + 800) << device;
  }
}

TEST(Cache, KeepsToItsLimitAndCanBeEmptied) {
#ifdef WEFT_ADDRESS_SANITIZER
  GTEST_SKIP() << "the sanitizer build has no cache";
#endif
  const auto make_and_free = [] {
    const std::array held{empty(mib), empty(mib), empty(mib)};
    return held.size();
  };
  empty_cache();
  EXPECT_EQ(memory_stats().cached_bytes, 0);
  make_and_free();
  EXPECT_GE(memory_stats().cached_bytes, 12 * mib);

  set_cache_limit(5 * mib);
  make_and_free();
  EXPECT_GE(memory_stats().cached_bytes, 4 * mib);
  EXPECT_LE(memory_stats().cached_bytes, 5 * mib);
  set_cache_limit(0);
  make_and_free();
  EXPECT_EQ(memory_stats().cached_bytes, 0);
  set_cache_limit(std::nullopt);
  make_and_free();
  EXPECT_GE(memory_stats().cached_bytes, 12 * mib);
  EXPECT_FAILS(set_cache_limit(-1), Error, "negative");
}

}  // namespace
}  // namespace weft::test
