#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/fork.h"
#include "io/file.h"

namespace weft::detail {

/// A new file of checksummed records, named as TensorBoard expects.
class EventFile {
 public:
  explicit EventFile(const std::string& folder);
  /// Removes the file if it has no record, as when the disk was full from the start.
  ~EventFile();
  EventFile(const EventFile&) = delete;
  EventFile& operator=(const EventFile&) = delete;

  /// If it throws, the file is as it was.
  void append(std::string_view record);

 private:
  [[nodiscard]] int64_t size() const;

  std::string path_;
  io::Descriptor file_;
  ForkSafeMutex mutex_;
};

}  // namespace weft::detail
