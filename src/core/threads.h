#pragma once

#include <optional>
#include <string>

namespace weft {

/// How many cores' worth of time the cgroup at `path` under `root` may use, rounded up, if it or
/// an ancestor has a quota. Reads version 2's `cpu.max` and version 1's `cpu.cfs_quota_us`.
[[nodiscard]] std::optional<int> cgroup_cores(const std::string& root, std::string path);

}  // namespace weft
