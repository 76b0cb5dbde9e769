#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "weft/core/export.h"
#include "weft/core/options.h"

namespace weft {

struct ProgressBarOptions {
  detail::ByName _{};
  std::string unit = "steps";  ///< What is counted.
  int64_t epochs = 1;          ///< How many times the run counts to the total.
  /// What a resumed run has counted already, in all its epochs together.
  int64_t initial = 0;
  /// A line is finished at the end of each epoch, and also whenever the epoch's count passes a
  /// multiple of this.
  int64_t line_every = 0;
  std::ostream* stream = nullptr;  ///< By default standard output.
};

/// Shows a run's figures, speed and time left: as a bar that moves on a terminal, and as plain
/// lines anywhere else. While a `dist::DistributedDataParallel` exists, only rank 0 shows anything.
///
///     ProgressBar progress(loader.size(), {.epochs = 10});
///     progress.update(1, {{"loss", loss.item<double>()}});
class WEFT_API ProgressBar {
 public:
  struct Figure {
    std::string name;
    double value = 0;
  };

  /// `total` is the count of one epoch.
  explicit ProgressBar(int64_t total, const ProgressBarOptions& options = {});
  ProgressBar(ProgressBar&& other) noexcept;
  ProgressBar& operator=(ProgressBar&& other) noexcept;
  /// Finishes a line that was begun.
  ~ProgressBar();

  /// Adds `count`. A line shows each figure's mean since the line before, weighted by the counts.
  void update(int64_t count = 1, const std::vector<Figure>& figures = {});

  /// Writes `line` above the bar.
  void print(const std::string& line);

 private:
  class Display;

  std::unique_ptr<Display> display_;
};

}  // namespace weft
