#include "backends/cuda/kernels.h"
#include "backends/cuda/pinned.h"

namespace weft::cuda {
namespace {

/// The copy is in the stream of `gpu`, between what the source's has done and what it does next.
void copy_from_peer(Gpu& gpu, const View& from, void* to, size_t bytes) {
  const Gpu& peer = Gpu::at(from.device);
  order_streams(peer.stream(), gpu.stream());
  check(cudaMemcpyPeerAsync(to, gpu.index(), from.data, peer.index(), bytes, gpu.stream()),
        "copying between devices");
  order_streams(gpu.stream(), peer.stream());
}

}  // namespace

void run(Gpu& gpu, const kernel::Transfer& /*op*/, Views in, Views out) {
  const View& from = in[0];
  const View& to = out[0];
  const auto bytes = static_cast<size_t>(to.numel() * element_size(to.dtype));
  if (from.device.is_cpu()) {
    upload(gpu, from.data, to.data, bytes);
  } else if (to.device.is_cpu()) {
    check(cudaMemcpyAsync(to.data, from.data, bytes, cudaMemcpyDeviceToHost, gpu.stream()),
          "downloading");
    gpu.wait();
  } else {
    copy_from_peer(gpu, from, to.data, bytes);
  }
}

}  // namespace weft::cuda
