#pragma once

#include <cstddef>

#include "core/blocks.h"
#include "core/philox.h"

namespace weft {

/// While it is the thread's, it notes each stream that is drawn, or hands the same ones out again.
struct RandomTape {
  Vector<RandomStream> streams;
  bool replays = false;
  size_t next = 0;
  /// While it takes notes: the tape that the draws really come from, if any.
  RandomTape* outer = nullptr;
};

/// The next stream by way of `tape`, which may be null. `fresh()` takes one from a generator.
[[nodiscard]] RandomStream stream_through(RandomTape* tape, const auto& fresh) {
  if (tape == nullptr) return fresh();
  if (!tape->replays) return tape->streams.emplace_back(stream_through(tape->outer, fresh));
  return tape->next < tape->streams.size() ? tape->streams[tape->next++] : fresh();
}

}  // namespace weft
