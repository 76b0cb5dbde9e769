#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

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

/// Writes all of `bytes`. Returns false, with `errno` set, if it cannot.
[[nodiscard]] bool write_all(const Descriptor& file, std::span<const std::byte> bytes);

/// A regular file that the public function `op` reads.
class InputFile {
 public:
  InputFile(std::string path, const char* op);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const char* op() const { return op_; }
  [[nodiscard]] int descriptor() const { return file_.get(); }
  /// Another descriptor, for a library that closes what it is given.
  [[nodiscard]] int duplicate() const;
  [[nodiscard]] int64_t size() const { return size_; }
  /// Fills all of `bytes`, or throws.
  void read(int64_t offset, std::span<std::byte> bytes) const;
  /// The first `count` bytes, or all of a shorter file.
  [[nodiscard]] std::string start(int64_t count) const;

  /// Throws "op: PATH cause".
  [[noreturn]] void refuse(const std::string& cause) const;
  /// Throws if it is of a kind that often turns up in the place of the `expected` one.
  void refuse_if_foreign(std::string_view expected) const;

 private:
  std::string path_;
  const char* op_;
  Descriptor file_;
  int64_t size_ = 0;
};

}  // namespace weft::io
