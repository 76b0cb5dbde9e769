#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/device.h"
#include "weft/core/export.h"
#include "weft/core/options.h"

namespace weft::dist {

struct ProcessGroupOptions {
  detail::ByName _{};
  /// For a program that has started MPI itself: `MPI_Comm_c2f(comm)`. By default, every rank.
  std::optional<int> communicator{};
  /// MPI gets larger tensors in pieces of this size, which is from 8 bytes to 1 GiB.
  int64_t chunk_bytes = int64_t{32} << 20;
};

/// Joins the ranks that `mpirun` or `srun` started; without a launcher there is one. It starts MPI
/// unless the program has, and ranks that share cores divide them.
WEFT_API void init_process_group(const ProcessGroupOptions& options = {});

/// Leaves the group, so that another can be joined. Exit and `MPI_Finalize` do it too.
WEFT_API void destroy_process_group();

[[nodiscard]] WEFT_API bool is_initialized();

[[nodiscard]] WEFT_API int get_rank();
[[nodiscard]] WEFT_API int get_world_size();
/// The rank among those on this machine.
[[nodiscard]] WEFT_API int get_local_rank();

/// This rank's own GPU, or the CPU if the machine has none.
[[nodiscard]] WEFT_API Device local_device();

}  // namespace weft::dist
