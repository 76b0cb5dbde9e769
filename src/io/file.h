#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace weft::io {

/// An open file descriptor, or none.
class Descriptor {
 public:
  Descriptor() = default;
  ~Descriptor() { reset(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  /// Closes the present one and takes `descriptor`, which is -1 if `open` failed.
  void reset(int descriptor = -1);
  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_ = -1;
};

/// A regular file that `load` reads.
class InputFile {
 public:
  explicit InputFile(std::string path);

  [[nodiscard]] int64_t size() const { return size_; }
  /// Fills all of `bytes`, or throws.
  void read(int64_t offset, std::span<std::byte> bytes) const;

  /// Throws "load: PATH cause".
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  std::string path_;
  Descriptor file_;
  int64_t size_ = 0;
};

/// A file that `save` writes. The bytes go to a temporary file beside `path`, which takes its place
/// in one step at `commit`, and is removed if that is never reached.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  [[noreturn]] void refuse(const std::string& cause) const;

  std::string path_;
  std::string target_;  ///< Where `path_` leads, if it is a symbolic link.
  std::string temporary_;
  Descriptor file_;
};

}  // namespace weft::io
