#include "emulator/threads.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include "emulator/async_copies.h"

namespace weft::emulator {
namespace {

constexpr int warp_size = 32;
constexpr size_t stack_bytes = size_t{256} << 10;

/// A stack. It runs one thread after another, until one of them has to wait; so a kernel with no
/// barrier or shuffle uses only one.
struct Fiber {
  /// Where it stopped. The compiler's own jumps make no system call, as `swapcontext` does.
  std::array<void*, 5> place{};
  bool started = false;
};

void work();

[[noreturn]] void enter(Fiber& fiber) {
  if (fiber.started) __builtin_longjmp(fiber.place.data(), 1);
  fiber.started = true;
  // Stacks that start alike in their pages would all compete for the same few cache lines.
  static size_t stagger = 0;
  stagger = (stagger + 1088) % (stack_bytes / 8);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_size = stack_bytes - stagger;
  context.uc_stack.ss_sp = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (context.uc_stack.ss_sp == MAP_FAILED) die("there is no memory for a thread's stack");
  makecontext(&context, work, 0);
  setcontext(&context);
  die("cannot start a thread");
}

[[gnu::noinline]] void switch_fibers(Fiber& from, Fiber& to) {
  // Through a pointer, so that the compiler assumes nothing about which registers survive.
  static void (*const volatile go)(Fiber&) = enter;
  if (__builtin_setjmp(from.place.data()) == 0) go(to);
}

struct Warp {
  /// Two sets, since a lane may reach the next shuffle before the others have read this one.
  std::array<std::array<uint64_t, warp_size>, 2> values{};
  int turn = 0;
  int arrived = 0;
};

struct SharedArray {
  const void* site;
  void* data;
  size_t bytes;
};

class Scheduler {
 public:
  void run(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
    kernel_ = &kernel;
    position.threads = config.blockDim;
    position.blocks = config.gridDim;
    thread_count_ = static_cast<int>(count_of(config.blockDim));
    for (int i = 0; i < thread_count_; ++i) coordinates_[i] = coordinates_of(i, config.blockDim);
    blocks_started_ = 0;
    add_shared(nullptr, config.dynamicSmemBytes);

    start_block();
    go_on_from(host_);

    for (const SharedArray& array : shared_) std::free(array.data);
    shared_.clear();
  }

  [[noreturn]] void work() {
    for (;;) {
      Fiber& self = *fiber_of_[running_];
      (*kernel_)();
      if (has_pending_copies()) die("a thread has ended before its copies arrived");
      fiber_of_[running_] = nullptr;
      idle_[idle_count_++] = &self;
      if (--unfinished_ == 0 && !start_block()) {
        switch_fibers(self, host_);
      } else {
        go_on_from(self);
      }
    }
  }

  void meet_block() {
    if (++at_barrier_ == thread_count_) {
      at_barrier_ = 0;
      make_ready(0, thread_count_);
    }
    go_on_from(*fiber_of_[running_]);
  }

  const uint64_t* meet_warp(uint64_t value) {
    Warp& warp = warps_[running_ / warp_size];
    uint64_t* const values = warp.values[warp.turn].data();
    values[position.lane] = value;
    if (++warp.arrived == warp_size) {
      warp.arrived = 0;
      warp.turn ^= 1;
      make_ready(running_ - position.lane, warp_size);
    }
    go_on_from(*fiber_of_[running_]);
    return values;
  }

  void* shared_array(const void* site, size_t bytes) {
    for (const SharedArray& array : shared_) {
      if (array.site == site) return array.data;
    }
    return add_shared(site, bytes);
  }

 private:
  static uint64_t count_of(dim3 size) { return uint64_t{size.x} * size.y * size.z; }
  static uint3 coordinates_of(uint64_t number, dim3 size) {
    return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
            static_cast<unsigned>(number / size.x / size.y)};
  }

  /// Each has a block of its own, so that AddressSanitizer guards its ends.
  void* add_shared(const void* site, size_t bytes) {
    size_t total = bytes;
    for (const SharedArray& array : shared_) total += array.bytes;
    // Dynamic memory comes first, and a launch gets more than usual of that only by asking.
    const bool has_asked = (shared_.empty() ? bytes : shared_[0].bytes) > usual_shared_bytes;
    if (total > (has_asked ? most_shared_bytes : usual_shared_bytes)) {
      die("a kernel has too much shared memory");
    }
    shared_.push_back({site, std::malloc(bytes), bytes});
    return std::memset(shared_.back().data, 0xFF, bytes);
  }

  bool start_block() {
    const uint64_t count = count_of(position.blocks);
    if (blocks_started_ == count) return false;
    const uint64_t number = blocks_started_++;
    position.block = coordinates_of(reverse_ ? count - 1 - number : number, position.blocks);
    for (const SharedArray& array : shared_) std::memset(array.data, 0xFF, array.bytes);
    unfinished_ = thread_count_;
    make_ready(0, thread_count_);
    return true;
  }

  /// They go ahead of those that are ready already.
  void make_ready(int first, int count) {
    for (int i = 0; i < count; ++i) ready_[ready_count_++] = first + (reverse_ ? i : count - 1 - i);
  }

  /// Runs the next thread that is ready. Returns when `self` has a thread to run again.
  void go_on_from(Fiber& self) {
    if (ready_count_ == 0) die("some threads wait at a barrier or shuffle that others never reach");
    running_ = ready_[--ready_count_];
    position.thread = coordinates_[running_];
    position.lane = running_ % warp_size;
    Fiber*& fiber = fiber_of_[running_];
    if (fiber == nullptr) fiber = idle_count_ > 0 ? idle_[--idle_count_] : &fibers_[fibers_made_++];
    if (fiber != &self) switch_fibers(self, *fiber);
  }

  static bool is_reversed() {
    const char* const order = secure_getenv("WEFT_EMULATOR_ORDER");
    const std::string_view name = order != nullptr ? order : "forward";
    if (name != "forward" && name != "reverse") die("WEFT_EMULATOR_ORDER is forward or reverse");
    return name == "reverse";
  }

  bool reverse_ = is_reversed();
  const std::function<void()>* kernel_ = nullptr;
  uint64_t blocks_started_ = 0;
  std::vector<SharedArray> shared_;

  int thread_count_ = 0;
  int unfinished_ = 0;
  int at_barrier_ = 0;
  int running_ = 0;
  std::array<uint3, most_threads> coordinates_{};
  std::array<Warp, most_threads / warp_size> warps_{};
  /// A stack: the last one is the next to run.
  std::array<int, most_threads> ready_{};
  int ready_count_ = 0;

  Fiber host_{.started = true};
  std::array<Fiber, most_threads> fibers_{};
  int fibers_made_ = 0;
  /// Null for a thread that has not started, or has finished.
  std::array<Fiber*, most_threads> fiber_of_{};
  std::array<Fiber*, most_threads> idle_{};
  int idle_count_ = 0;
};

/// Never destroyed, since static tensors may wait for kernels after it would be.
Scheduler& scheduler = *new Scheduler;

void work() { scheduler.work(); }

}  // namespace

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
  scheduler.run(config, kernel);
}

void meet_block() { scheduler.meet_block(); }

const uint64_t* meet_warp(unsigned mask, uint64_t value) {
  if (mask != ~0U) die("a shuffle names only part of its warp");
  return scheduler.meet_warp(value);
}

void* shared_array(const void* site, size_t bytes) { return scheduler.shared_array(site, bytes); }

void die(const char* why) {
  static_cast<void>(std::fprintf(stderr, "CUDA emulator: %s\n", why));
  std::abort();
}

}  // namespace weft::emulator
