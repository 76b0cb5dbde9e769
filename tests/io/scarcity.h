#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iterator>
#include <optional>
#include <string>

#include "support/expect.h"
#include "support/temp_dir.h"

// A process that is short of disk or of memory.
namespace weft::test {

/// Lowers one of the process's limits for a scope.
class ScopedLimit {
 public:
  ScopedLimit(int resource, rlim_t value) : resource_(resource) {
    getrlimit(resource_, &before_);
    const rlimit lowered{.rlim_cur = value, .rlim_max = before_.rlim_max};
    setrlimit(resource_, &lowered);
  }
  ~ScopedLimit() { setrlimit(resource_, &before_); }
  ScopedLimit(const ScopedLimit&) = delete;
  ScopedLimit& operator=(const ScopedLimit&) = delete;

 private:
  int resource_;
  rlimit before_{};
};

/// Calls `write` as if the disk were full once a file has `bytes`.
inline void with_disk_room(size_t bytes, FunctionRef<void()> write) {
  struct IgnoredSignal {
    ~IgnoredSignal() { std::signal(SIGXFSZ, before); }
    void (*before)(int) = std::signal(SIGXFSZ, SIG_IGN);
  };
  const IgnoredSignal ignored;
  const ScopedLimit limit(RLIMIT_FSIZE, bytes);
  write();
}

[[nodiscard]] inline int64_t count_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

/// Its tests have what a small program has left under `ulimit -v` of 256 MB.
class LittleMemory : public testing::Test {
 protected:
  static constexpr size_t room = 220'000'000;

  void SetUp() override {
#ifdef WEFT_ADDRESS_SANITIZER
    GTEST_SKIP() << "AddressSanitizer ends the process when it cannot map memory";
#endif
    empty_cache();
    const size_t mapped = std::stoul(read_file("/proc/self/statm")) * sysconf(_SC_PAGESIZE);
    limit_.emplace(RLIMIT_AS, mapped + room);
    void* const beyond = mmap(nullptr, 2 * room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (beyond == MAP_FAILED) return;
    munmap(beyond, 2 * room);
    GTEST_SKIP() << "this system does not enforce a limit on memory, as under qemu";
  }

 private:
  std::optional<ScopedLimit> limit_;
};

}  // namespace weft::test
