#pragma once

#include <mpi.h>

#include <cstddef>
#include <span>
#include <string>

namespace weft::dist {

/// Throws unless `status`, which an MPI function returned, means success.
void check_mpi(int status);

/// Gives MPI a turn, which it needs in order to move data, and says whether `request` is done.
[[nodiscard]] bool is_done(MPI_Request& request);

/// An MPI communicator of Weft's own, whose messages cannot meet a host program's. All its ranks
/// make it, and destroy it, together.
class Communicator {
 public:
  [[nodiscard]] static Communicator copy_of(MPI_Comm original);
  /// The ranks of this one that are on this machine.
  [[nodiscard]] Communicator on_this_machine() const;

  ~Communicator() { MPI_Comm_free(&handle_); }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  [[nodiscard]] MPI_Comm handle() const { return handle_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // These block, and take less than 2 GiB.
  void broadcast(void* bytes, size_t count, int root) const;
  void broadcast(std::string& words, int root) const;
  void all_gather(const void* own, void* all, size_t bytes_each) const;
  /// Sets each flag that is set on any rank.
  void any(std::span<unsigned char> flags) const;

  /// The `complaint` of the lowest rank whose own is not empty, if there is one.
  [[nodiscard]] std::string first_of(std::string complaint) const;

 private:
  explicit Communicator(MPI_Comm handle);

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace weft::dist
