#include "dist/communicator.h"

#include <array>

#include "core/fail.h"

namespace weft::dist {

void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  MPI_Error_string(status, reason.data(), &length);
  fail<Error>("MPI failed: {}", reason.data());
}

bool is_done(MPI_Request& request) {
  int done = 0;
  check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

Communicator::Communicator(MPI_Comm handle) : handle_(handle) {
  check_mpi(MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN));
  check_mpi(MPI_Comm_rank(handle_, &rank_));
  check_mpi(MPI_Comm_size(handle_, &size_));
}

Communicator Communicator::copy_of(MPI_Comm original) {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(original, &copy));
  return Communicator(copy);
}

Communicator Communicator::on_this_machine() const {
  MPI_Comm local = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &local));
  return Communicator(local);
}

void Communicator::broadcast(void* bytes, size_t count, int root) const {
  check_mpi(MPI_Bcast(bytes, static_cast<int>(count), MPI_BYTE, root, handle_));
}

void Communicator::broadcast(std::string& words, int root) const {
  size_t length = words.size();
  broadcast(&length, sizeof length, root);
  words.resize(length);
  broadcast(words.data(), length, root);
}

void Communicator::all_gather(const void* own, void* all, size_t bytes_each) const {
  const auto count = static_cast<int>(bytes_each);
  check_mpi(MPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, handle_));
}

void Communicator::any(std::span<unsigned char> flags) const {
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, flags.data(), static_cast<int>(flags.size()),
                          MPI_UNSIGNED_CHAR, MPI_BOR, handle_));
}

std::string Communicator::first_of(std::string complaint) const {
  int first = complaint.empty() ? size_ : rank_;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, handle_));
  if (first < size_) broadcast(complaint, first);
  return complaint;
}

}  // namespace weft::dist
