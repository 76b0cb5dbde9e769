#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "backends/cuda/bad_index.h"
#include "backends/cuda/idle_blocks.h"
#include "backends/cuda/runtime.h"
#include "core/layout.h"

namespace weft::cuda {

class Alarms;

/// About as many as an H100 has. It is not asked of the card, since how a sum is split may depend
/// on shapes alone.
inline constexpr int64_t multiprocessors = 128;

/// One device: its stream and its memory. All of Weft's work on it is in that one stream, whichever
/// thread asks, so a block can be released, and taken again, while kernels still use it.
/// Every member but `at` needs the device to be current.
class Gpu {
 public:
  /// Starts the device on first use. It is never shut down, since static tensors may outlive it.
  /// Throws in a forked child.
  [[nodiscard]] static Gpu& at(Device device);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] int index() const { return device_.index(); }
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] std::mutex& launch_mutex() { return launch_mutex_; }

  /// Aligned to 256 bytes. Throws `OutOfMemory` if there is no room even with the cache emptied.
  [[nodiscard]] void* allocate(size_t bytes);
  void release(void* block, size_t bytes) noexcept;

  [[nodiscard]] size_t cached_bytes() const;
  /// The cache is cut down to it at each wait, which is when released blocks become free.
  void set_cache_limit(size_t bytes);
  void empty_cache();

  /// For a kernel that this thread is about to launch, with the launch mutex held.
  [[nodiscard]] IndexAlarm index_alarm(IndexComplaint complaint);

  /// For `Arrivals`: a count for each meeting, which is 0 between launches.
  [[nodiscard]] unsigned* arrival_counts() const { return arrival_counts_.get(); }
  static constexpr int64_t most_meetings = 1024;

  /// Waits for the stream, and then throws the `IndexError` that is due to this thread, if any.
  void wait();

 private:
  struct ThreadEnd;

  explicit Gpu(Device device);

  [[nodiscard]] size_t pool_bytes(cudaMemPoolAttr which) const;
  /// Waits for the stream first.
  void shrink_cache_to(size_t bytes);

  Device device_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  IdleBlocks idle_;
  size_t total_bytes_;
  std::atomic<size_t> cache_limit_ = SIZE_MAX;
  Owned<unsigned*, cudaFree> arrival_counts_;
  std::unique_ptr<Alarms> alarms_;
  std::mutex launch_mutex_;
};

/// Why the plug-in cannot run on the device of this index, or nothing if it can.
[[nodiscard]] std::string why_unusable(int index);

/// Throws a `ShapeError` for work that needs more blocks than a grid has. Only a tensor that
/// repeats its elements can be so large.
[[noreturn]] void fail_past_grid(const Gpu& gpu, std::string_view work, int64_t elements);

/// The least compute capability that the kernels were compiled for, such as 90.
extern const int oldest_architecture;

/// Uninitialised device memory for the kernels that are launched during a scope.
template <class T>
class Scratch {
 public:
  Scratch(Gpu& gpu, int64_t count)
      : gpu_(gpu),
        bytes_(static_cast<size_t>(count) * sizeof(T)),
        data_(count > 0 ? static_cast<T*>(gpu.allocate(bytes_)) : nullptr) {}
  ~Scratch() {
    if (data_ != nullptr) gpu_.release(data_, bytes_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] Gpu& gpu() const { return gpu_; }
  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] View view(const Layout& layout) const {
    return {layout, reinterpret_cast<std::byte*>(data_), gpu_.device()};
  }
  void zero() const { check(cudaMemsetAsync(data_, 0, bytes_, gpu_.stream()), "clearing memory"); }

 private:
  Gpu& gpu_;
  size_t bytes_;
  T* data_;
};

}  // namespace weft::cuda
