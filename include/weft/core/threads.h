#pragma once

#include "weft/core/export.h"

namespace weft {

/// Sets how many threads an op may use, the caller's included. Results do not depend on it.
/// The default is `WEFT_NUM_THREADS`, or else what the affinity mask and the cgroup quota allow.
WEFT_API void set_num_threads(int count);

/// How many threads an op called from this thread may use. It is 1 in a process that was forked
/// after an op had used several.
[[nodiscard]] WEFT_API int get_num_threads();

/// Holds the ops that this thread calls to at most `count` threads, until the scope ends.
/// With 1, the thread also keeps its freed blocks of up to 8 MiB, and reuses them without a lock.
class WEFT_API ThreadLimit {
 public:
  [[nodiscard]] explicit ThreadLimit(int count);
  ~ThreadLimit();
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

 private:
  int previous_;
};

}  // namespace weft
