#include "backends/cuda/gpu.h"

#include <array>

#include "core/fail.h"

namespace weft::cuda {
namespace {

constinit std::array<std::atomic<Gpu*>, UINT8_MAX + 1> started{};
constinit std::mutex starting;

/// A pool of our own leaves the settings of the host program's alone.
cudaMemPool_t new_pool(int index) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, index};
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
  // By default every wait hands all of the free memory back to the system.
  uint64_t kept = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
        "making a memory pool");
  return pool;
}

}  // namespace

std::string why_unusable(int index) {
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, index), "asking about a device");
    return value;
  };
  const int major = attribute(cudaDevAttrComputeCapabilityMajor);
  const int minor = attribute(cudaDevAttrComputeCapabilityMinor);
  if (10 * major + minor < oldest_architecture) {
    return text(
        "GPU {} has compute capability {}.{}, and this build needs {}.{}; build Weft with "
        "-DCMAKE_CUDA_ARCHITECTURES={}{}",
        index, major, minor, oldest_architecture / 10, oldest_architecture % 10, major, minor);
  }
  if (attribute(cudaDevAttrMemoryPoolsSupported) == 0) {
    return text("GPU {} has no stream-ordered allocator", index);
  }
  return {};
}

Gpu& Gpu::at(Device device) {
  std::atomic<Gpu*>& slot = started[device.index()];
  if (Gpu* const gpu = slot.load(std::memory_order_acquire)) return *gpu;
  const std::lock_guard lock(starting);
  if (slot == nullptr) slot = new Gpu(device);
  return *slot;
}

Gpu::Gpu(Device device) : device_(device) {
  if (const std::string why = why_unusable(index()); !why.empty()) {
    fail<DeviceError>("cannot use {}: {}", device, why);
  }
  const std::string doing = text("starting {}", device);
  const CurrentDevice current(index());
  check(cudaSetDevice(index()), doing);
  // Non-blocking, so that the host program's work on the default stream does not hold ours up.
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), doing);
  pool_ = new_pool(index());

  // With unified addressing, which every 64-bit process has, the device uses the host's pointer.
  void* block = nullptr;
  check(cudaHostAlloc(&block, sizeof(BadIndex), cudaHostAllocMapped), doing);
  report_ = new (block) BadIndex{};
  // Not from the pool, where it would keep a whole chunk from ever going back to the system.
  check(cudaMalloc(&block, sizeof(unsigned)), doing);
  report_claimed_ = static_cast<unsigned*>(block);
  check(cudaMemsetAsync(report_claimed_, 0, sizeof(unsigned), stream_), doing);
}

void* Gpu::allocate(size_t bytes) {
  void* block = nullptr;
  cudaError_t status = cudaMallocFromPoolAsync(&block, bytes, pool_, stream_);
  if (status == cudaErrorMemoryAllocation) {
    empty_cache();
    status = cudaMallocFromPoolAsync(&block, bytes, pool_, stream_);
  }
  if (status == cudaErrorMemoryAllocation) {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking about free memory");
    fail<OutOfMemory>(
        "out of memory on {}: cannot allocate {} bytes; of its {} MiB, Weft holds {} and {} are "
        "free",
        device_, bytes, total >> 20, pool_bytes(cudaMemPoolAttrReservedMemCurrent) >> 20,
        free >> 20);
  }
  check(status, "allocating memory");
  return block;
}

// It fails only once the device is lost or the process is ending, and the block has gone by then.
void Gpu::release(void* block) noexcept { cudaFreeAsync(block, stream_); }

size_t Gpu::pool_bytes(cudaMemPoolAttr which) const {
  uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool_, which, &bytes), "asking about the memory pool");
  return bytes;
}

size_t Gpu::cached_bytes() const {
  const size_t used = pool_bytes(cudaMemPoolAttrUsedMemCurrent);
  return std::max(pool_bytes(cudaMemPoolAttrReservedMemCurrent), used) - used;
}

void Gpu::shrink_cache_to(size_t bytes) {
  check(cudaMemPoolTrimTo(pool_, pool_bytes(cudaMemPoolAttrUsedMemCurrent) + bytes),
        "returning memory");
}

void Gpu::set_cache_limit(size_t bytes) {
  cache_limit_ = bytes;
  check(cudaStreamSynchronize(stream_), "running kernels");
  shrink_cache_to(bytes);
}

void Gpu::empty_cache() {
  check(cudaStreamSynchronize(stream_), "running kernels");
  shrink_cache_to(0);
}

void Gpu::wait() {
  check(cudaStreamSynchronize(stream_), "running kernels");
  if (const size_t limit = cache_limit_; limit != SIZE_MAX) shrink_cache_to(limit);
  // Of several threads that wait, the one that clears it throws.
  const std::atomic_ref filled(report_->filled);
  if (filled != 0 && filled.exchange(0) != 0) throw_bad_index();
}

void Gpu::throw_bad_index() {
  const BadIndex found = *report_;
  check(cudaMemsetAsync(report_claimed_, 0, sizeof(unsigned), stream_), "clearing an error");
  fail<IndexError>("{}: {} (found on {} since the last wait for it)", found.complaint.op,
                   format_erased(found.complaint.pattern,
                                 fmt::make_format_args(found.index, found.size, found.position)),
                   device_);
}

}  // namespace weft::cuda
