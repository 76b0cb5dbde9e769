#pragma once

#include <climits>
#include <optional>

#include "weft/core/device.h"
#include "weft/core/dtype.h"

namespace weft {

class Node;
class OpObserver;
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
  /// Set while the profiler or a dry run watches this thread's ops.
  OpObserver* observer = nullptr;
  /// The graph nodes that wait to be freed, while `frees_nodes` is set.
  Node* dying_nodes = nullptr;
  int thread_limit = INT_MAX;
  Device default_device;
  /// The half type that products run in, under `Autocast`.
  std::optional<DType> autocast;
  bool grad_enabled = true;
  bool detects_anomaly = false;
  bool frees_nodes = false;
  bool in_parallel_loop = false;
  bool exiting = false;
};

inline constinit thread_local ThreadState thread_state;

}  // namespace weft
