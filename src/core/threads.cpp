#include "weft/core/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "core/thread_state.h"
#include "core/threads.h"
#include "core/workers.h"

namespace weft {
namespace {

constexpr int most_threads = 1024;

/// 0 until it is set or first needed.
constinit std::atomic<int> thread_count = 0;
constinit std::atomic<bool> count_was_set = false;

int checked_count(std::string_view source, int count) {
  if (count < 1 || count > most_threads) {
    fail<Error>("{}: {} is not a thread count; use 1 to {}", source, count, most_threads);
  }
  return count;
}

/// Reads numbers as the kernel writes them, whatever the host's locale.
std::ifstream kernel_file(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  return file;
}

std::optional<int> quota_in(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(kernel_file(folder + "/cpu.max") >> quota >> period)) {
    kernel_file(folder + "/cpu.cfs_quota_us") >> quota;
    kernel_file(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>(ceil_div(quota, period), most_threads));
}

int allowed_cores() {
  cpu_set_t mask;
  int cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : most_threads;

  // Each line is "id:controllers:path". Version 2 has one, with no controllers.
  std::ifstream groups("/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, path)) {
    cores = std::min(cores, cgroup_cores("/sys/fs/cgroup/" + controllers, path).value_or(cores));
  }
  return cores;
}

std::string_view count_in_environment() {
  const char* const setting = std::getenv("WEFT_NUM_THREADS");  // NOLINT(concurrency-mt-unsafe)
  return setting == nullptr ? "" : setting;
}

int default_count() {
  const std::string_view digits = count_in_environment();
  if (digits.empty()) return allowed_cores();

  int count = 0;
  if (std::from_chars(digits.begin(), digits.end(), count).ptr != digits.end()) {
    fail<Error>("WEFT_NUM_THREADS: \"{}\" is not a whole number", digits);
  }
  return checked_count("WEFT_NUM_THREADS", count);
}

}  // namespace

std::optional<int> cgroup_cores(const std::string& root, std::string path) {
  std::optional<int> cores;
  while (true) {
    if (const auto quota = quota_in(root + path)) cores = std::min(*quota, cores.value_or(*quota));
    const size_t slash = path.rfind('/');
    if (slash == std::string::npos) return cores;
    path.resize(slash);
  }
}

bool share_cores(double fraction) {
  if (count_was_set || !count_in_environment().empty()) return false;
  constexpr double rounding_error = 1e-6;
  thread_count = std::max(1, static_cast<int>((allowed_cores() * fraction) + rounding_error));
  return true;
}

void set_num_threads(int count) {
  thread_count = checked_count("set_num_threads", count);
  count_was_set = true;
}

int get_num_threads() {
  if (thread_state.thread_limit == 1 || thread_state.in_parallel_loop || workers_are_lost()) {
    return 1;
  }
  if (int unset = 0; thread_count.load(std::memory_order_relaxed) == unset) {
    thread_count.compare_exchange_strong(unset, default_count());
  }
  return std::min(thread_count.load(std::memory_order_relaxed), thread_state.thread_limit);
}

ThreadLimit::ThreadLimit(int count) : previous_(thread_state.thread_limit) {
  thread_state.thread_limit = std::min(previous_, checked_count("ThreadLimit", count));
}
ThreadLimit::~ThreadLimit() { thread_state.thread_limit = previous_; }

}  // namespace weft
