#include "backends/cuda/gpu.h"

#include <array>

#include "backends/cuda/alarms.h"
#include "core/fail.h"

namespace weft::cuda {
namespace {

constinit std::array<std::atomic<Gpu*>, UINT8_MAX + 1> started{};
constinit std::mutex starting;

Owned<cudaStream_t, cudaStreamDestroy> new_stream() {
  cudaStream_t stream = nullptr;
  // Non-blocking, so that the host program's work on the default stream does not hold ours up.
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  return Owned<cudaStream_t, cudaStreamDestroy>(stream);
}

/// A pool of our own leaves the settings of the host program's alone.
Owned<cudaMemPool_t, cudaMemPoolDestroy> new_pool(int index) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, index};
  cudaMemPool_t created = nullptr;
  check(cudaMemPoolCreate(&created, &properties), "making a memory pool");
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool(created);
  // By default every wait hands all of the free memory back to the system.
  uint64_t kept = UINT64_MAX;
  check(cudaMemPoolSetAttribute(created, cudaMemPoolAttrReleaseThreshold, &kept),
        "making a memory pool");
  return pool;
}

/// Not from the pool, where they would keep a whole chunk from ever going back to the system.
Owned<unsigned*, cudaFree> new_counts(size_t count, cudaStream_t stream) {
  void* block = nullptr;
  check(cudaMalloc(&block, count * sizeof(unsigned)), "making room to count blocks");
  Owned<unsigned*, cudaFree> counts(static_cast<unsigned*>(block));
  check(cudaMemsetAsync(block, 0, count * sizeof(unsigned), stream), "clearing memory");
  return counts;
}

struct DeviceBytes {
  size_t free;
  size_t total;
};

DeviceBytes device_bytes() {
  DeviceBytes bytes{};
  check(cudaMemGetInfo(&bytes.free, &bytes.total), "asking about free memory");
  return bytes;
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

void fail_past_grid(const Gpu& gpu, std::string_view work, int64_t elements) {
  fail<ShapeError>("{} of {} elements is too large for {}; do it before expanding, or in parts",
                   work, elements, gpu.device());
}

Gpu& Gpu::at(Device device) {
  if (is_forked_child()) {
    fail<DeviceError>(
        "cannot use {}: CUDA does not survive fork, and the parent of this process had started it; "
        "fork before anything asks for a GPU, or start a new program",
        device);
  }
  std::atomic<Gpu*>& slot = started[device.index()];
  if (Gpu* const gpu = slot.load(std::memory_order_acquire)) return *gpu;
  const std::lock_guard lock(starting);
  if (slot != nullptr) return *slot;
  if (const std::string why = why_unusable(device.index()); !why.empty()) {
    fail<DeviceError>("cannot use {}: {}", device, why);
  }
  const CurrentContext current(device.index());
  // Again, since that cannot say why a device did not start.
  check(cudaSetDevice(device.index()), text("starting {}", device));
  slot = new Gpu(device);
  return *slot;
}

Gpu::Gpu(Device device)
    : device_(device),
      stream_(new_stream()),
      pool_(new_pool(index())),
      idle_(stream()),
      total_bytes_(device_bytes().total),
      arrival_counts_(new_counts(most_meetings, stream())),
      alarms_(std::make_unique<Alarms>(stream())) {}

void* Gpu::allocate(size_t bytes) {
  void* block = idle_.take(bytes);
  if (block != nullptr) return block;
  cudaError_t status = cudaErrorMemoryAllocation;
  // What could never fit should cost neither a wait nor the cache.
  if (bytes <= total_bytes_) {
    status = cudaMallocFromPoolAsync(&block, bytes, pool_.get(), stream());
    if (status == cudaErrorMemoryAllocation) {
      empty_cache();
      status = cudaMallocFromPoolAsync(&block, bytes, pool_.get(), stream());
    }
  }
  if (status == cudaErrorMemoryAllocation) {
    fail<OutOfMemory>(
        "out of memory on {}: cannot allocate {} bytes; of its {} MiB, Weft holds {} and {} are "
        "free",
        device_, bytes, total_bytes_ >> 20, pool_bytes(cudaMemPoolAttrReservedMemCurrent) >> 20,
        device_bytes().free >> 20);
  }
  check(status, "allocating memory");
  return block;
}

void Gpu::release(void* block, size_t bytes) noexcept {
  // It fails only once the device is lost or the process is ending, and the block has gone by then.
  if (cache_limit_ != SIZE_MAX || !idle_.keep(block, bytes)) cudaFreeAsync(block, stream());
}

size_t Gpu::pool_bytes(cudaMemPoolAttr which) const {
  uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool_.get(), which, &bytes), "asking about the memory pool");
  return bytes;
}

size_t Gpu::cached_bytes() const {
  const size_t used = pool_bytes(cudaMemPoolAttrUsedMemCurrent);
  return std::max(pool_bytes(cudaMemPoolAttrReservedMemCurrent), used) - used + idle_.bytes();
}

void Gpu::shrink_cache_to(size_t bytes) {
  idle_.clear();
  wait_for(stream());
  check(cudaMemPoolTrimTo(pool_.get(), pool_bytes(cudaMemPoolAttrUsedMemCurrent) + bytes),
        "returning memory");
}

void Gpu::set_cache_limit(size_t bytes) {
  cache_limit_ = bytes;
  shrink_cache_to(bytes);
}

void Gpu::empty_cache() { shrink_cache_to(0); }

struct Gpu::ThreadEnd {
  ~ThreadEnd() {
    if (is_forked_child()) return;
    for (Gpu* const gpu : started) {
      if (gpu == nullptr) continue;
      const std::lock_guard lock(gpu->launch_mutex_);
      gpu->alarms_->disown();
    }
  }
};

IndexAlarm Gpu::index_alarm(IndexComplaint complaint) {
  static thread_local const ThreadEnd thread_end;
  return alarms_->arm(complaint);
}

void Gpu::wait() {
  const size_t limit = cache_limit_;
  limit == SIZE_MAX ? wait_for(stream()) : shrink_cache_to(limit);
  const std::lock_guard lock(launch_mutex_);
  if (const std::optional<BadIndex> found = alarms_->collect()) {
    fail<IndexError>(
        "{}: {} (found on {} since the last wait for it)", found->complaint.op,
        format_erased(found->complaint.pattern,
                      fmt::make_format_args(found->index, found->size, found->position)),
        device_);
  }
}

}  // namespace weft::cuda
