#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <tuple>
#include <utility>

#include "core/fail.h"
#include "io/diagnose.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;

constexpr mode_t permission_bits = 0777;

/// Unlike `fs::canonical`, it also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  // Linux gives up at the same count, so stat() then reports the loop.
  constexpr int max_links = 40;
  for (int links = 0; links < max_links; ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : fs::path(".");
}

}  // namespace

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

AtomicFile::AtomicFile(std::string path)
    : path_(std::move(path)), target_(follow_links(path_).string()) {
  if (path_.empty()) fail<IoError>("save: the path is empty");
  struct stat earlier{};
  const bool replaces = stat(path_.c_str(), &earlier) == 0;
  if (!replaces && errno != ENOENT) refuse(last_system_error());
  if (replaces) {
    if (S_ISDIR(earlier.st_mode)) refuse("it is a folder");
    if (!S_ISREG(earlier.st_mode)) refuse("it is not a regular file");
    // A rename would go through even if the file is read-only.
    if (faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) refuse(last_system_error());
  }

  const mode_t mode = replaces ? earlier.st_mode & permission_bits : 0666;
  for (int attempt = 0; !file_.is_open(); ++attempt) {
    temporary_ = (folder_of(target_) / text(".weft-{}-{}.tmp", getpid(), attempt)).string();
    const int created = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (created < 0 && errno != EEXIST) refuse(last_system_error());
    file_.reset(created);
  }
  if (replaces) {
    // Neither may stop a save: few users can give a file away, and some disks have no permissions.
    if (fchown(file_.get(), earlier.st_uid, earlier.st_gid) != 0) {
      std::ignore = fchown(file_.get(), geteuid(), earlier.st_gid);
    }
    fchmod(file_.get(), mode);
  }
}

AtomicFile::~AtomicFile() {
  if (file_.is_open()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (!write_all(file_, bytes)) refuse(last_system_error());
}

int64_t AtomicFile::seek(int64_t offset, int whence) {
  const int64_t position = lseek(file_.get(), offset, whence);
  if (position < 0) refuse(last_system_error());
  return position;
}

void AtomicFile::commit() {
  if (fsync(file_.get()) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    refuse(last_system_error());
  }
  file_.reset();

  // This makes the new name survive a power cut. If it fails, one of the two files is still whole.
  Descriptor folder;
  folder.reset(open(folder_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open()) fsync(folder.get());
}

void AtomicFile::refuse(const std::string& cause) const {
  fail<IoError>("save: cannot write {}: {}", path_, cause);
}

}  // namespace weft::io
