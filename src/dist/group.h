#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "dist/agreement.h"
#include "dist/transport.h"

namespace weft::dist {

/// The ranks of a job, and the ways to reach them.
class Group {
 public:
  /// Throws in the name of `op` if there is none, if it is broken, or in a forked child.
  [[nodiscard]] static Group& current(std::string_view op);

  Group(MPI_Comm communicator, int64_t chunk_bytes);

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] int rank() const { return ranks_.rank(); }
  [[nodiscard]] int size() const { return ranks_.size(); }
  [[nodiscard]] const Communicator& machine() const { return machine_; }
  [[nodiscard]] Agreement& agreement() { return agreement_; }

  /// Throws if this rank cannot send tensors from `device`. It involves no other rank.
  void check_device(std::string_view op, Device device);
  /// The first use of a GPU starts NCCL, which all the ranks do together.
  [[nodiscard]] Transport& transport(Device device, Lane lane);

  /// Runs an exchange that the ranks have agreed on. If it throws, the others are left waiting
  /// partway through, so the group is broken, and the job ends when this process does.
  void exchange(FunctionRef<void()> work);
  [[nodiscard]] bool is_broken() const { return broken_; }

 private:
  Communicator ranks_;
  Communicator machine_;
  Agreement agreement_;
  std::optional<Device> gpu_;
  // One for each lane.
  std::array<std::unique_ptr<Transport>, 2> mpi_;
  std::array<std::unique_ptr<Transport>, 2> nccl_;
  bool broken_ = false;
};

/// If Weft started MPI, makes the ranks part before any exit handler that exists so far runs. A
/// status other than 0 ends the whole job instead.
void stop_mpi_first_at_exit();

/// "float32 [2, 3] on cuda": all that has to be the same about a tensor on every rank.
[[nodiscard]] std::string describe(const Tensor& tensor);

}  // namespace weft::dist
