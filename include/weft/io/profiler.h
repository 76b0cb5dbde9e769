#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/export.h"
#include "weft/core/options.h"

namespace weft {

namespace detail {
class Timeline;
}

struct ProfilerOptions {
  detail::ByName _{};
  /// Notes each op's input shapes in the trace, and gives each set of shapes its own row.
  bool record_shapes = false;
};

struct ProfileTableOptions {
  detail::ByName _{};
  int64_t row_limit = 100;  ///< Negative for all of them.
};

/// All the calls of one op, of its derivative ("linear backward"), or of one labelled range.
struct ProfileRow {
  std::string name;
  std::string input_shapes;  ///< Empty without `record_shapes`.
  int64_t count = 0;
  double total_seconds = 0;
  double self_seconds = 0;  ///< Without the rows inside it.
  double flops = 0;         ///< Of the products, convolutions and attention in `total_seconds`.
};

/// Times this thread's ops, from when it is built until `stop()` or the end of its scope. It waits
/// for a GPU after each op, so times are the device's.
class WEFT_API Profiler {
 public:
  [[nodiscard]] explicit Profiler(const ProfilerOptions& options = {});
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  /// Ends the recording. The functions that read it do that too.
  void stop();

  /// The rows by `self_seconds`, the longest first.
  [[nodiscard]] std::vector<ProfileRow> key_averages();
  /// The same rows as text.
  [[nodiscard]] std::string table(const ProfileTableOptions& options = {});
  /// Writes every call in Chrome's trace format, which Perfetto opens.
  void export_chrome_trace(const std::string& path);

 private:
  std::shared_ptr<detail::Timeline> timeline_;
  bool running_ = true;
};

/// Labels the rest of its scope in the profile. It does nothing when no profiler is running.
class WEFT_API RecordFunction {
 public:
  [[nodiscard]] explicit RecordFunction(std::string_view label);
  ~RecordFunction();
  RecordFunction(const RecordFunction&) = delete;
  RecordFunction& operator=(const RecordFunction&) = delete;

 private:
  std::shared_ptr<detail::Timeline> timeline_;
  size_t event_ = 0;
};

}  // namespace weft
