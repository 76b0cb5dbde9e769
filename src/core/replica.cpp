#include "core/replica.h"

#include <atomic>

namespace weft {
namespace {

constinit std::atomic<int> own_rank = 0;

}  // namespace

int replica() { return own_rank.load(std::memory_order_relaxed); }
void set_replica(int rank) { own_rank = rank; }

}  // namespace weft
