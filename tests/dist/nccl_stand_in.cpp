// A libnccl.so.2 for the emulated plug-in, whose device memory is the host's. Each call is queued
// on its stream, and goes through MPI when the emulator runs it. So it finds a wrong type, count,
// device or order of streams, and says nothing about the real library.

#include <cuda.h>
#include <dlfcn.h>
#include <mpi.h>
#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop

#include <cstdlib>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

// NOLINTBEGIN(readability-identifier-naming): these are NCCL's names.

struct ncclComm {
  MPI_Comm ranks = MPI_COMM_NULL;
  int size = 0;
};

namespace {

constexpr std::string_view the_id = "made by ncclGetUniqueId";

template <class Function>
Function* from_driver(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

/// Fails unless the stream's device is current. Work that runs as late as it may shows a reader
/// that does not wait for NCCL. Work that runs at once shows NCCL not waiting for a writer.
ncclResult_t queue(cudaStream_t stream, std::function<void()> work) {
  using Work = std::function<void()>;
  static const auto launch = from_driver<decltype(cuLaunchHostFunc)>("cuLaunchHostFunc");
  static const auto finish = from_driver<decltype(cuStreamSynchronize)>("cuStreamSynchronize");
  const auto run = [](void* held) { (*std::unique_ptr<Work>(static_cast<Work*>(held)))(); };
  if (launch(stream, run, new Work(std::move(work))) != CUDA_SUCCESS) return ncclUnhandledCudaError;
  if (std::getenv("WEFT_NCCL_AT_ONCE") != nullptr) finish(stream);
  return ncclSuccess;
}

MPI_Datatype mpi_type(ncclDataType_t type) {
  switch (type) {
    case ncclInt8: return MPI_INT8_T;
    case ncclUint8: return MPI_UINT8_T;
    case ncclInt32: return MPI_INT32_T;
    case ncclInt64: return MPI_INT64_T;
    case ncclFloat32: return MPI_FLOAT;
    case ncclFloat64: return MPI_DOUBLE;
    default: return MPI_DATATYPE_NULL;
  }
}

MPI_Op mpi_op(ncclRedOp_t op) {
  switch (op) {
    case ncclProd: return MPI_PROD;
    case ncclMin: return MPI_MIN;
    case ncclMax: return MPI_MAX;
    default: return MPI_SUM;
  }
}

template <class T>
void divide(void* values, size_t count, int divisor) {
  for (T& value : std::span(static_cast<T*>(values), count)) value /= static_cast<T>(divisor);
}

}  // namespace

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  *uniqueId = {};
  the_id.copy(uniqueId->internal, the_id.size());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  if (commId.internal != the_id) return ncclInvalidArgument;
  *comm = new ncclComm{.size = nranks};
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &(*comm)->ranks);
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  MPI_Comm_free(&comm->ranks);
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  return queue(stream, [=] {
    MPI_Allreduce(sendbuff == recvbuff ? MPI_IN_PLACE : sendbuff, recvbuff, static_cast<int>(count),
                  mpi_type(datatype), mpi_op(op), comm->ranks);
    if (op != ncclAvg) return;
    (datatype == ncclFloat32 ? divide<float> : divide<double>)(recvbuff, count, comm->size);
  });
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  if (sendbuff != recvbuff) return ncclInvalidUsage;
  return queue(stream, [=] {
    MPI_Bcast(recvbuff, static_cast<int>(count), mpi_type(datatype), root, comm->ranks);
  });
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return queue(stream, [=] {
    const auto count = static_cast<int>(sendcount);
    MPI_Allgather(sendbuff, count, mpi_type(datatype), recvbuff, count, mpi_type(datatype),
                  comm->ranks);
  });
}

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "the stand-in refused the call"; }
const char* ncclGetLastError(ncclComm_t /*comm*/) { return ""; }

// NOLINTEND(readability-identifier-naming)
