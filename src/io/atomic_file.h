#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "core/function_ref.h"
#include "io/file.h"

namespace weft::io {

/// A file that the public function `op` writes. The bytes go to a temporary file beside `path`,
/// which takes its place in one step at `commit`, and is removed if that is never reached.
class AtomicFile {
 public:
  AtomicFile(std::string path, const char* op);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::span<const std::byte> bytes);
  /// As `lseek`.
  int64_t seek(int64_t offset, int whence);
  void commit();

  /// Throws "op: cannot write PATH: cause".
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  /// Tries names until `create` makes one. It returns -1 and sets `errno` if it cannot.
  void name_temporary(FunctionRef<int(const char*)> create);

  std::string path_;
  const char* op_;
  std::string target_;     ///< Where `path_` leads, if it is a symbolic link.
  std::string temporary_;  ///< Empty while it has no name.
  Descriptor file_;
};

}  // namespace weft::io
