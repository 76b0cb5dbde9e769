// CUDA tensors, over NCCL. Nothing here makes the host wait for the GPU: a user's calls join Weft's
// stream, and gradients go on a second one, beside the backward pass.

#include <cstdlib>
#include <limits>
#include <vector>

#include "dist/nccl_library.h"
#include "dist/transport.h"
#include "weft/core/cuda.h"
#include "weft/ops/elementwise.h"

namespace weft::dist {
namespace {

/// What NCCL reduces a dtype in. It has no int16.
DType reduced_as(DType dtype) { return dtype == int16 ? int32 : accumulator_of(dtype); }

ncclDataType_t nccl_type(DType reduced) {
  switch (reduced) {
    case int8: return ncclInt8;
    case int32: return ncclInt32;
    case int64: return ncclInt64;
    case float32: return ncclFloat32;
    case float64: return ncclFloat64;
    default: return ncclUint8;
  }
}

ncclRedOp_t nccl_op(ReduceOp op, DType dtype) {
  switch (op) {
    case ReduceOp::sum: return dtype == bool_ ? ncclMax : ncclSum;
    case ReduceOp::avg: return ncclAvg;
    case ReduceOp::product: return ncclProd;
    case ReduceOp::min: return ncclMin;
    default: return ncclMax;
  }
}

/// Makes the GPU of a stream current, which is how NCCL learns which one is meant.
class CurrentGpu {
 public:
  explicit CurrentGpu(CudaStream stream) {
    CUcontext context = nullptr;
    NcclLibrary::check(NcclLibrary::get().context_of(stream, &context));
    NcclLibrary::check(NcclLibrary::get().push_context(context));
  }
  ~CurrentGpu() {
    CUcontext context = nullptr;
    NcclLibrary::get().pop_context(&context);
  }
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
};

class NcclTransport final : public Transport {
 public:
  NcclTransport(const Communicator& ranks, Device gpu, Lane lane)
      : gpu_(gpu), stream_(cuda_stream(gpu)), owns_stream_(lane == Lane::gradients) {
    // Connecting at a collective's first use would hold up the host until every rank calls it.
    setenv("NCCL_RUNTIME_CONNECT", "0", 0);
    ncclUniqueId id{};
    if (ranks.rank() == 0) nccl_.check(nccl_.get_unique_id(&id));
    ranks.broadcast(&id, sizeof id, 0);

    const CurrentGpu current(stream_);
    nccl_.check(nccl_.init_rank(&communicator_, ranks.size(), id, ranks.rank()));
    // A lower number goes first, so other ranks do not wait behind this one's derivatives.
    constexpr int priority = -1;
    if (owns_stream_) {
      NcclLibrary::check(nccl_.create_stream(&stream_, CU_STREAM_NON_BLOCKING, priority));
    }
  }

  // Other ranks may still need what this one has queued.
  ~NcclTransport() override {
    nccl_.synchronize_stream(stream_);
    nccl_.destroy(communicator_);
    if (owns_stream_) nccl_.destroy_stream(stream_);
  }
  NcclTransport(const NcclTransport&) = delete;
  NcclTransport& operator=(const NcclTransport&) = delete;

  void start_all_reduce(const Tensor& values, ReduceOp op) override {
    Started started{.values = values, .reduced = values.to(reduced_as(values.dtype()))};
    // NCCL does not promise that a NaN wins a comparison.
    if (is_floating_point(values.dtype()) && (op == ReduceOp::min || op == ReduceOp::max)) {
      started.nans = isnan(values);
    }
    started_.push_back(started);
    make_stream_wait(stream_, gpu_);
    queue_all_reduce(started.reduced, op);
    if (started.nans.defined()) queue_all_reduce(started.nans, ReduceOp::max);
  }

  void advance() override {}

  void finish() override {
    wait_for_stream(gpu_, stream_);
    for (auto& [values, reduced, nans] : std::exchange(started_, {})) {
      if (nans.defined()) reduced = where(nans, std::numeric_limits<double>::quiet_NaN(), reduced);
      if (!is_same(reduced, values)) values.copy_(reduced);
    }
  }

  void broadcast(const Tensor& values, int root) override {
    in_order([&] {
      return nccl_.broadcast(inside(values).data, inside(values).data, bytes_in(values), ncclUint8,
                             root, communicator_, stream_);
    });
  }

  void all_gather(const Tensor& own, const Tensor& all) override {
    in_order([&] {
      return nccl_.all_gather(inside(own).data, inside(all).data, bytes_in(own), ncclUint8,
                              communicator_, stream_);
    });
  }

 private:
  /// Holds the memory, which Weft's stream would otherwise reuse while NCCL's still works on it.
  struct Started {
    Tensor values;
    Tensor reduced;
    Tensor nans{};
  };

  void queue_all_reduce(const Tensor& values, ReduceOp op) const {
    const CurrentGpu current(stream_);
    nccl_.check(nccl_.all_reduce(inside(values).data, inside(values).data, values.numel(),
                                 nccl_type(values.dtype()), nccl_op(op, values.dtype()),
                                 communicator_, stream_));
  }

  /// Puts `call` after Weft's earlier work, and before its later work.
  void in_order(const auto& call) const {
    const CurrentGpu current(stream_);
    make_stream_wait(stream_, gpu_);
    nccl_.check(call());
    wait_for_stream(gpu_, stream_);
  }

  const NcclLibrary& nccl_ = NcclLibrary::get();
  Device gpu_;
  CudaStream stream_;
  bool owns_stream_;
  ncclComm_t communicator_ = nullptr;
  std::vector<Started> started_;
};

}  // namespace

std::unique_ptr<Transport> make_nccl_transport(const Communicator& ranks, Device gpu, Lane lane) {
  return std::make_unique<NcclTransport>(ranks, gpu, lane);
}

}  // namespace weft::dist
