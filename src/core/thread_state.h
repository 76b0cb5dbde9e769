#pragma once

#include <climits>

#include "weft/core/device.h"

namespace weft {

class SaveDiverter;
struct RandomTape;
struct ThreadCache;

/// Everything that Weft keeps per thread. It stays small, because the library takes static TLS,
/// of which a program that loads it with dlopen has little to spare.
struct ThreadState {
  ThreadCache* cache = nullptr;
  /// These two are set while a checkpointed function runs.
  SaveDiverter* save_diverter = nullptr;
  RandomTape* random_tape = nullptr;
  int thread_limit = INT_MAX;
  Device default_device;
  bool grad_enabled = true;
  bool detects_anomaly = false;
  bool exiting = false;
};

inline constinit thread_local ThreadState thread_state;

}  // namespace weft
