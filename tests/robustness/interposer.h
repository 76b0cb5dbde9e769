#pragma once

#include <cstdint>

#include "core/function_ref.h"

// This program defines the C library's allocation and locking functions itself, and passes each
// call on. So it sees the calls that Weft and its dependencies make, and can refuse them.
namespace weft::test {

struct Calls {
  /// To `malloc` and its family, `free` included.
  int heap = 0;
  /// To `mmap` and `munmap`.
  int mapping = 0;
  /// To take a mutex, a readers-writer lock or a spin lock.
  int locking = 0;
};

/// The calls that this thread makes during `body`.
[[nodiscard]] Calls calls_during(FunctionRef<void()> body);

/// What all threads together have allocated or mapped, and not given back.
[[nodiscard]] int64_t bytes_held();

/// Until the scope ends, numbers the requests of all threads from 0, and refuses `count` of them
/// from the `first`. A request is an `operator new`, or a block that Weft asks the system for.
class Shortage {
 public:
  Shortage(int64_t first, int64_t count);
  ~Shortage();
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;

  // These are about the latest one.
  [[nodiscard]] static bool struck();
  [[nodiscard]] static bool struck_another_thread();
};

}  // namespace weft::test
