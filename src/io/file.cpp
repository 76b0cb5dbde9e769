#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/fail.h"
#include "io/diagnose.h"

namespace weft::io {

void Descriptor::reset(int descriptor) {
  if (is_open()) close(descriptor_);
  descriptor_ = descriptor;
}

bool write_all(const Descriptor& file, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
  return true;
}

InputFile::InputFile(std::string path, const char* op) : path_(std::move(path)), op_(op) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  file_.reset(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file_.is_open() || fstat(file_.get(), &status) != 0) {
    refuse(text("cannot be opened: {}", last_system_error()));
  }
  if (S_ISDIR(status.st_mode)) refuse("is a folder; name the file inside it");
  if (!S_ISREG(status.st_mode)) refuse("is not a regular file");
  size_ = status.st_size;
}

int InputFile::duplicate() const {
  const int copy = fcntl(file_.get(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) refuse(text("cannot be opened: {}", last_system_error()));
  return copy;
}

void InputFile::read(int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(file_.get(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse(text("cannot be read: {}", last_system_error()));
    if (count == 0) refuse("was truncated while it was being read");
    bytes = bytes.subspan(static_cast<size_t>(count));
    offset += count;
  }
}

std::string InputFile::start(int64_t count) const {
  std::string bytes(static_cast<size_t>(std::min(count, size_)), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void InputFile::refuse(const std::string& cause) const {
  fail<IoError>("{}: {} {}", op_, path_, cause);
}

void InputFile::refuse_if_foreign(std::string_view expected) const {
  const std::string_view kind = foreign_kind(start(telltale_bytes));
  if (!kind.empty()) refuse(text("is not {} but {}", expected, kind));
}

}  // namespace weft::io
