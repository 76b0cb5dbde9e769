#include "timing.h"

#include <algorithm>
#include <chrono>

namespace bench {
namespace {

constexpr int warm_up_steps = 3;
constexpr size_t least_samples = 5;
// A quick step is repeated for about this long, so that reading the clock does not count.
constexpr double seconds_per_sample = 0.01;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double mean_seconds(const Step& step, weft::Device device, int64_t repeats) {
  const double start = now();
  for (int64_t i = 0; i < repeats; ++i) step();
  weft::synchronize(device);
  return (now() - start) / static_cast<double>(repeats);
}

}  // namespace

double median_seconds(const Step& step, weft::Device device, double budget) {
  double estimate = 0;
  for (int i = 0; i < warm_up_steps; ++i) estimate = mean_seconds(step, device, 1);
  // A coarse clock can see no time pass at all.
  const auto repeats =
      static_cast<int64_t>(std::max(1.0, seconds_per_sample / std::max(estimate, 1e-8)));

  std::vector<double> samples;
  const double deadline = now() + budget;
  while (samples.size() < least_samples || now() < deadline) {
    samples.push_back(mean_seconds(step, device, repeats));
  }
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace bench
