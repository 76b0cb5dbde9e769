#pragma once

#include <climits>

#include "weft/core/device.h"

namespace weft {

struct ThreadCache;

/// Everything that Weft keeps per thread. It stays small, because the library takes static TLS,
/// of which a program that loads it with dlopen has little to spare.
struct ThreadState {
  ThreadCache* cache = nullptr;
  int thread_limit = INT_MAX;
  Device default_device;
  bool grad_enabled = true;
  bool exiting = false;
};

inline constinit thread_local ThreadState thread_state;

}  // namespace weft
