#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dist/group.h"
#include "weft/dist/data_parallel.h"

namespace weft::detail {

/// This rank's copy of a module that all the ranks train.
struct Replica {
  /// Checks that the ranks' modules match, and takes rank 0's values.
  Replica(dist::Group& group, nn::Module& wrapped,
          const dist::DistributedDataParallelOptions& chosen);

  [[nodiscard]] double bucket_bytes() const { return options.bucket_cap_mb * (1 << 20); }

  /// The buffers that have to stay the same on every rank.
  [[nodiscard]] NamedTensors shared_buffers() const;
  /// Takes rank 0's values for those that any rank has written since the last time.
  void refresh_buffers(dist::Group& group);

  /// Throws on every rank if the weights have drifted apart. It looks in passes 1, 2, 4, 8 and so
  /// on.
  void check_weights(dist::Group& group);

  nn::Module& module;
  dist::DistributedDataParallelOptions options;
  bool syncs = true;

 private:
  /// Changes when a buffer is written or replaced.
  using Stamp = std::pair<uint64_t, uint64_t>;

  [[nodiscard]] std::vector<Stamp> buffer_stamps() const;

  std::vector<Stamp> last_stamps_;
  uint64_t passes_ = 0;
};

}  // namespace weft::detail

namespace weft::dist {

/// A line of a statement for each tensor, which is a "parameter" or a "buffer". It throws if this
/// rank could not send one of them.
[[nodiscard]] std::string list_tensors(Group& group, std::string_view op, std::string_view role,
                                       const NamedTensors& tensors);

}  // namespace weft::dist
