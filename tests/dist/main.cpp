// Every rank runs every test. With --cuda, each does so on its own GPU.

#include <mpi.h>

#include "dist/ranks.h"

using weft::test::traffic;

// NOLINTBEGIN(readability-identifier-naming): MPI lets a program replace its functions, to watch.

int MPI_Ialltoallv(const void* sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void* recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request* request) {
  const int last = weft::dist::get_world_size() - 1;
  ++traffic.scatters;
  traffic.largest_bytes =
      std::max<int64_t>(traffic.largest_bytes, sdispls[last] + sendcounts[last]);
  return PMPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                         recvtype, comm, request);
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  traffic.largest_bytes = std::max<int64_t>(traffic.largest_bytes, count);
  return PMPI_Bcast(buffer, count, datatype, root, comm);
}

// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  using namespace weft;
  testing::InitGoogleTest(&argc, argv);
  dist::init_process_group({.chunk_bytes = test::chunk_bytes});
  const bool on_gpus = argc == 2 && std::string_view(argv[1]) == "--cuda";
  if (on_gpus && GTEST_FLAG_GET(filter) == "*") GTEST_FLAG_SET(filter, "-*OnCpu.*");
  const DeviceScope scope(on_gpus ? Device::cuda(dist::local_device().index()) : Device::cpu());
  return RUN_ALL_TESTS();
}
