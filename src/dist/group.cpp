#include "dist/group.h"

#include "core/fail.h"

namespace weft::dist {

Group::Group(MPI_Comm communicator, int64_t chunk_bytes)
    : ranks_(Communicator::copy_of(communicator)),
      machine_(ranks_.on_this_machine()),
      agreement_(ranks_) {
  agreement_.require("init_process_group", text("has chunk_bytes {}", chunk_bytes));
  for (auto& lane : mpi_) lane = make_mpi_transport(ranks_, chunk_bytes);
}

void Group::check_device(std::string_view op, Device device) {
  if (!device.is_cuda() || size() == 1) return;
  if (gpu_ && gpu_ != device) {
    fail<DeviceError>(
        "{}: got a tensor on {}, but this rank has been using {}; a rank has one GPU, so start "
        "one for each",
        op, device, *gpu_);
  }
  load_nccl(op);
  gpu_ = device;
}

Transport& Group::transport(Device device, Lane lane) {
  const auto index = static_cast<size_t>(lane);
  if (device.is_cpu()) return *mpi_[index];
  if (!nccl_[index]) {
    nccl_[index] = make_nccl_transport(ranks_, device, lane);
    // Its queued work has to finish before CUDA's own handlers shut the GPU down.
    stop_mpi_first_at_exit();
  }
  return *nccl_[index];
}

void Group::exchange(FunctionRef<void()> work) {
  try {
    work();
  } catch (...) {
    broken_ = true;
    throw;
  }
}

std::string describe(const Tensor& tensor) {
  const Device device = tensor.device();
  return text("{} {} on {}", tensor.dtype(), tensor.shape(),
              device.is_cuda() ? "cuda" : to_string(device));
}

}  // namespace weft::dist
