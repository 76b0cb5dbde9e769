#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "weft/core/tensor.h"

namespace weft {

namespace detail {
class EventFile;
}

struct SummaryWriterOptions {
  detail::ByName _{};
  /// For a resumed run: TensorBoard hides what earlier writers logged from this step on.
  std::optional<int64_t> purge_step{};
};

struct HistogramOptions {
  detail::ByName _{};
  int bins = 64;  ///< Of equal width, from the least value to the greatest.
};

/// Logs a run for TensorBoard, in a new file in `log_dir`, which it makes if need be. An entry is
/// in the file when its call returns, so there is nothing to flush. Copies share the file, and any
/// thread may call them.
class WEFT_API SummaryWriter {
 public:
  explicit SummaryWriter(const std::string& log_dir, const SummaryWriterOptions& options = {});

  /// Logs one point of the curve `tag`, as float32.
  void add_scalar(const std::string& tag, double value, int64_t step) const;
  /// The same for a tensor of one element.
  void add_scalar(const std::string& tag, const Tensor& value, int64_t step) const;

  /// Logs how `values` are spread, without their NaNs and infinities.
  void add_histogram(const std::string& tag, const Tensor& values, int64_t step,
                     const HistogramOptions& options = {}) const;

  /// `image` is [H, W], or [C, H, W] with 1, 3 or 4 channels: uint8, or bool, or floats from 0
  /// to 1.
  void add_image(const std::string& tag, const Tensor& image, int64_t step) const;

 private:
  std::shared_ptr<detail::EventFile> file_;
};

}  // namespace weft
