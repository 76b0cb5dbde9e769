#include "io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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

/// The one way to link a file without a name that needs no privilege.
std::string handle_of(const Descriptor& file) { return text("/proc/self/fd/{}", file.get()); }

}  // namespace

AtomicFile::AtomicFile(std::string path, const char* op)
    : path_(std::move(path)), op_(op), target_(follow_links(path_).string()) {
  if (path_.empty()) fail<IoError>("{}: the path is empty", op_);
  struct stat earlier{};
  const bool replaces = stat(path_.c_str(), &earlier) == 0;
  if (!replaces && errno != ENOENT) refuse(last_system_error());
  if (replaces) {
    if (S_ISDIR(earlier.st_mode)) refuse("it is a folder");
    if (!S_ISREG(earlier.st_mode)) refuse("it is not a regular file");
    // A rename would go through even if the file is read-only.
    if (faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) refuse(last_system_error());
  }

  // A file without a name goes when the process is killed. Some disks, such as NFS, have none.
  const mode_t mode = replaces ? earlier.st_mode & permission_bits : 0666;
  file_.reset(open(folder_of(target_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode));
  if (!file_.is_open() || access(handle_of(file_).c_str(), F_OK) != 0) {
    file_.reset();
    name_temporary([&](const char* name) {
      file_.reset(open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
      return file_.get();
    });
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
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::name_temporary(FunctionRef<int(const char*)> create) {
  for (int attempt = 0; temporary_.empty(); ++attempt) {
    std::string name = (folder_of(target_) / text(".weft-{}-{}.tmp", getpid(), attempt)).string();
    if (create(name.c_str()) >= 0) {
      temporary_ = std::move(name);
    } else if (errno != EEXIST) {
      refuse(last_system_error());
    }
  }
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
  // Found first, so that nothing can throw once the file is in its place.
  const fs::path place = folder_of(target_);
  const std::string handle = handle_of(file_);

  if (fsync(file_.get()) != 0) refuse(last_system_error());
  // A link cannot replace a file, so it takes a rename as well.
  if (temporary_.empty()) {
    name_temporary([&](const char* name) {
      return linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW);
    });
  }
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) refuse(last_system_error());
  temporary_.clear();
  file_.reset();

  // This makes the new name survive a power cut. If it fails, one of the two files is still whole.
  Descriptor folder;
  folder.reset(open(place.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open()) fsync(folder.get());
}

void AtomicFile::refuse(const std::string& cause) const {
  fail<IoError>("{}: cannot write {}: {}", op_, path_, cause);
}

}  // namespace weft::io
