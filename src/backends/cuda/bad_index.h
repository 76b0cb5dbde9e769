#pragma once

#include <cstdint>
#include <string_view>

namespace weft::cuda {

/// The words of an `IndexError`. Both strings are the host's, and live for ever.
struct IndexComplaint {
  std::string_view op;
  /// Takes the index as {0}, the size that it is outside as {1}, and its position as {2}.
  const char* pattern;
};

/// What a kernel found. It lies in host memory that the device can write, so that to look costs a
/// wait nothing.
struct BadIndex {
  IndexComplaint complaint;
  int64_t index;
  int64_t size;
  int64_t position;
  /// Written last.
  unsigned filled;
};

/// How a kernel reports an index that is out of range: see `sound` in device/alarm.h. A trap or an
/// assert would end every later use of CUDA in the process.
struct IndexAlarm {
  IndexComplaint complaint;
  BadIndex* report;
  /// In device memory. The thread that sets it is the one to fill in the report.
  unsigned* claimed;
};

}  // namespace weft::cuda
