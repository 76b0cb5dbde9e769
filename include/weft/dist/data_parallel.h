#pragma once

#include <memory>

#include "weft/data/loader.h"
#include "weft/nn/module.h"

namespace weft::detail {
struct Replica;
}

namespace weft::dist {

struct DistributedDataParallelOptions {
  detail::ByName _{};
  bool broadcast_buffers = true;  ///< Whether each backward pass ends with rank 0's buffers.
  double bucket_cap_mb = 25;      ///< How many MiB of gradients are sent together.
};

/// Keeps a module the same on every rank. It starts from rank 0's parameters and buffers, and while
/// it exists, a `backward()` that reaches the module leaves the ranks' mean in each `grad()`:
///
///     dist::init_process_group();
///     dist::DistributedDataParallel parallel(net);
///     data::Loader loader(train, 100, dist::shard({.shuffle = true}));
///
/// Go on calling the module itself, which must outlive this and stay where it is. Meanwhile each
/// rank gets its own numbers from the default generator, and only rank 0 writes checkpoints and
/// progress bars.
class WEFT_API DistributedDataParallel {
 public:
  /// While it exists, backward passes add to this rank's gradients and send nothing.
  class WEFT_API NoSync {
   public:
    ~NoSync();
    NoSync(const NoSync&) = delete;
    NoSync& operator=(const NoSync&) = delete;

   private:
    friend class DistributedDataParallel;

    NoSync(detail::Replica& replica, bool enabled);

    detail::Replica* replica_;
    bool previous_;
  };

  /// Throws on every rank if the modules differ in anything but their values.
  [[nodiscard]] explicit DistributedDataParallel(
      nn::Module& module, const DistributedDataParallelOptions& options = {});
  ~DistributedDataParallel();
  DistributedDataParallel(const DistributedDataParallel&) = delete;
  DistributedDataParallel& operator=(const DistributedDataParallel&) = delete;

  /// For gradient accumulation: the first pass after it averages all that has been added up.
  /// `no_sync(false)` does nothing.
  [[nodiscard]] NoSync no_sync(bool enabled = true) const;

 private:
  std::unique_ptr<detail::Replica> replica_;
};

/// `options` for a loader that gives this rank its share of each step, with rank 0's seed. Every
/// rank calls it.
[[nodiscard]] WEFT_API data::LoaderOptions shard(data::LoaderOptions options = {});

}  // namespace weft::dist
