#include "weft/dist/data_parallel.h"

#include <pthread.h>

#include <mutex>
#include <vector>

#include "core/replica.h"
#include "data/seed.h"
#include "dist/averaging_pass.h"

namespace weft::dist {
namespace {

/// The replicas that exist, oldest first. Any thread's backward pass looks through them.
struct Registry {
  std::mutex mutex;
  std::vector<detail::Replica*> replicas;
};

Registry& registry() {
  // Never destroyed, since a static DistributedDataParallel may outlive it.
  static Registry& one = *new Registry;
  // A forked child is no rank, so it has nothing to average, and nobody to release the lock.
  [[maybe_unused]] static const int hook =
      pthread_atfork(nullptr, nullptr, [] { new (&one) Registry; });
  return one;
}

std::unique_ptr<WatchedPass> watch(std::span<const LeafId> reachable) {
  const std::lock_guard lock(registry().mutex);
  return start_averaging(registry().replicas, reachable);
}

}  // namespace

DistributedDataParallel::DistributedDataParallel(nn::Module& module,
                                                 const DistributedDataParallelOptions& options) {
  Group& group = Group::current("DistributedDataParallel");
  replica_ = std::make_unique<detail::Replica>(group, module, options);

  const std::lock_guard lock(registry().mutex);
  if (group.size() == 1) return;
  registry().replicas.push_back(replica_.get());
  watch_backward(watch);
  set_replica(group.rank());
}

DistributedDataParallel::~DistributedDataParallel() {
  const std::lock_guard lock(registry().mutex);
  std::erase(registry().replicas, replica_.get());
  if (!registry().replicas.empty()) return;
  watch_backward(nullptr);
  set_replica(0);
}

DistributedDataParallel::NoSync DistributedDataParallel::no_sync(bool enabled) const {
  return {*replica_, enabled};
}

DistributedDataParallel::NoSync::NoSync(detail::Replica& replica, bool enabled)
    : replica_(&replica), previous_(replica.syncs) {
  if (enabled) replica.syncs = false;
}

DistributedDataParallel::NoSync::~NoSync() { replica_->syncs = previous_; }

data::LoaderOptions shard(data::LoaderOptions options) {
  Group& group = Group::current("shard");
  group.agreement().require("shard", std::string("calls shard") +
                                         (options.shuffle ? " with shuffle" : "") +
                                         (options.drop_last ? " with drop_last" : ""));
  uint64_t seed = data::choose_seed(options);
  group.ranks().broadcast(&seed, sizeof seed, 0);
  options.seed = seed;
  options.rank = group.rank();
  options.world_size = group.size();
  return options;
}

}  // namespace weft::dist
