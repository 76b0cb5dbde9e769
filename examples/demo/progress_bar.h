#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace demo {

/// Shows a run's loss, speed and time left on standard output: as a bar that moves on a terminal,
/// and as one plain line an epoch anywhere else.
class ProgressBar {
 public:
  ProgressBar(int epochs, int64_t images_per_epoch);

  /// Counts a batch and its mean loss.
  void advance(int64_t images, double loss);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::string line(Clock::time_point now) const;

  int epochs_;
  int64_t images_per_epoch_;
  bool on_terminal_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;

  int epoch_ = 1;
  // Within this epoch.
  int64_t images_ = 0;
  double loss_sum_ = 0;
};

}  // namespace demo
