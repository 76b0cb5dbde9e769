// weft-limits THREADS BYTES...: what the machine can do at best, as JSON. That is its float32
// operations a second, and the bytes a second that it reads from a working set of each size.

#include <algorithm>
#include <barrier>
#include <chrono>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

// SVE's vectors cannot be kept in an array.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE_256 | HWY_SVE2 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "limits/main.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;

/// Enough independent sums to hide the latency of the multiply-add units.
constexpr size_t chains = HWY_ARCH_ARM ? 16 : 12;

/// Replaces each sum by `step(sum, chain, round)` in each round, and leaves their total in `sink`.
HWY_INLINE void run_chains(size_t rounds, float* sink, const auto& step) {
  hn::Vec<Tag> sums[chains];
#pragma GCC unroll 16
  for (size_t i = 0; i < chains; ++i) sums[i] = hn::Set(Tag(), *sink + static_cast<float>(i));
  for (size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 16
    for (size_t i = 0; i < chains; ++i) sums[i] = step(sums[i], i, round);
  }
#pragma GCC unroll 16
  for (size_t i = 1; i < chains; ++i) sums[0] += sums[i];
  *sink = hn::GetLane(sums[0]) * 0;
}

// Each returns how much it did.

inline size_t multiply_and_add(float* data, size_t /*count*/) {
  constexpr size_t rounds = 100'000;
  const auto factor = hn::Set(Tag(), *data + 0.5F);
  run_chains(rounds, data,
             [=](auto sum, size_t, size_t) { return hn::MulAdd(sum, factor, factor); });
  return 2 * rounds * chains * hn::Lanes(Tag());
}

/// From as many places at once as there are chains, which keeps more cache misses in flight.
inline size_t read_through(float* data, size_t count) {
  const size_t lanes = hn::Lanes(Tag());
  const size_t rounds = count / lanes / chains;
  run_chains(rounds, data, [=](auto sum, size_t chain, size_t round) {
    return sum + hn::Load(Tag(), data + (chain * rounds + round) * lanes);
  });
  return rounds * chains * lanes * sizeof(float);
}

}  // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {
namespace {

HWY_EXPORT(multiply_and_add);
HWY_EXPORT(read_through);

using Clock = std::chrono::steady_clock;

/// The best rate of many tries, with every thread on its own share of `bytes`.
double best_rate(size_t threads, size_t bytes, size_t (*job)(float*, size_t)) {
  constexpr int tries = 40;
  const size_t count = std::max<size_t>(bytes / threads / sizeof(float), 1024);
  // The clock is read before any thread is let go, so one that wakes late cannot shorten a try.
  Clock::time_point met;
  std::barrier together(static_cast<std::ptrdiff_t>(threads),
                        [&]() noexcept { met = Clock::now(); });
  double best = 0;
  const auto work = [&](bool keeps_time) {
    const auto data = hwy::AllocateAligned<float>(count);
    std::fill_n(data.get(), count, 0);
    for (int i = 0; i < tries; ++i) {
      together.arrive_and_wait();
      const auto start = met;
      size_t done = 0;
      while (done < 500'000'000) done += job(data.get(), count);
      together.arrive_and_wait();
      const std::chrono::duration<double> took = met - start;
      if (keeps_time) best = std::max(best, static_cast<double>(threads * done) / took.count());
    }
  };
  std::vector<std::jthread> others;
  for (size_t i = 1; i < threads; ++i) others.emplace_back(work, false);
  work(true);
  return best;
}

void print_limits(size_t threads, const std::vector<std::string>& sizes) {
  std::cout << R"({"flops": )" << best_rate(threads, 0, [](float* data, size_t count) {
    return HWY_DYNAMIC_DISPATCH(multiply_and_add)(data, count);
  });
  for (const std::string& size : sizes) {
    const size_t bytes = std::stoul(size);
    std::cout << ", \"" << bytes
              << "\": " << best_rate(threads, bytes, [](float* data, size_t count) {
                   return HWY_DYNAMIC_DISPATCH(read_through)(data, count);
                 });
  }
  std::cout << "}\n";
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  bench::print_limits(std::max(std::stoul(words.at(0)), 1UL), {words.begin() + 1, words.end()});
} catch (const std::exception&) {
  std::cerr << "Usage: weft-limits THREADS BYTES...\n";
  return 1;
}
#endif
