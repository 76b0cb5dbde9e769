#include "emulator/async_copies.h"

#include <array>
#include <cstring>
#include <vector>

#include "emulator/threads.h"

namespace weft::emulator {
namespace {

struct Copy {
  void* shared;
  const void* global;
  size_t bytes;
  int64_t batch;
};

struct Queue {
  std::vector<Copy> copies;
  int64_t open_batch = 0;
};

/// Never destroyed, like the scheduler.
auto& queues = *new std::array<Queue, most_threads>;

Queue& own_queue() { return queues[position.thread.x]; }

}  // namespace

void start_copy(void* shared, const void* global, size_t bytes) {
  if ((reinterpret_cast<uintptr_t>(shared) | reinterpret_cast<uintptr_t>(global)) % bytes != 0) {
    die("a copy into shared memory is misaligned");
  }
  std::memset(shared, 0xFF, bytes);
  own_queue().copies.push_back({shared, global, bytes, own_queue().open_batch});
}

void end_batch() { ++own_queue().open_batch; }

void wait_for_batches(int pending) {
  auto& [copies, open_batch] = own_queue();
  auto copy = copies.begin();
  for (; copy != copies.end() && copy->batch < open_batch - pending; ++copy) {
    if (copy->global != nullptr) {
      std::memcpy(copy->shared, copy->global, copy->bytes);
    } else {
      std::memset(copy->shared, 0, copy->bytes);
    }
  }
  copies.erase(copies.begin(), copy);
}

bool has_pending_copies() { return !own_queue().copies.empty(); }

}  // namespace weft::emulator
