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

  /// If it throws, the file is as it was.
  void append(std::string_view record);

 private:
  std::string path_;
  io::Descriptor file_;
  ForkSafeMutex mutex_;
  int64_t size_ = 0;
};

}  // namespace weft::detail
