#pragma once

#include <optional>
#include <string>

#include "weft/core/export.h"

namespace weft {

/// How many cores' worth of time the cgroup at `path` under `root` may use, rounded up, if it or
/// an ancestor has a quota. Reads version 2's `cpu.max` and version 1's `cpu.cfs_quota_us`.
[[nodiscard]] std::optional<int> cgroup_cores(const std::string& root, std::string path);

/// Makes the thread count this fraction of the cores that the process may use. Returns false, and
/// does nothing, if the user has chosen a count. Exported for weft::dist.
WEFT_API bool share_cores(double fraction);

}  // namespace weft
