#include "backends/cuda/pinned.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "core/fail.h"

namespace weft::cuda {
namespace {

constexpr size_t smallest_block = size_t{4} << 10;
/// A long upload goes in pieces, so that the device reads one while the host fills the next.
constexpr size_t staging_piece = size_t{4} << 20;
/// With this much of one size released but still being read, the host waits for the oldest block.
constexpr size_t most_pending_bytes = size_t{64} << 20;
constexpr size_t most_pending_blocks = 256;

struct Block {
  std::byte* data;
  size_t bytes;
  /// By device: the end of the latest upload to it.
  std::map<int, cudaEvent_t> uploads{};

  [[nodiscard]] bool is_being_read() const {
    return std::ranges::any_of(
        uploads, [](const auto& upload) { return cudaEventQuery(upload.second) != cudaSuccess; });
  }
};

class Pool {
 public:
  /// Never destroyed, since static tensors may release their blocks after it would be.
  static Pool& instance() {
    static Pool& pool = *new Pool;
    return pool;
  }

  void* take(size_t wanted) {
    const size_t bytes = std::bit_ceil(std::max(wanted, smallest_block));
    if (std::byte* const reused = take_released(bytes)) {
      wait_for_uploads(reused);
      return reused;
    }
    void* data = nullptr;
    cudaError_t status = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
    if (status == cudaErrorMemoryAllocation) {
      clear();
      status = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
    }
    if (status != cudaSuccess) fail_with(status, text("pinning {} bytes of host memory", bytes));
    const std::lock_guard lock(mutex_);
    blocks_.emplace(data, Block{static_cast<std::byte*>(data), bytes});
    return data;
  }

  void give_back(const void* data) {
    const std::lock_guard lock(mutex_);
    Block* const block = holding(data);
    released_[block->bytes].push_back(block);
  }

  void clear() {
    std::vector<Block> unused;
    {
      const std::lock_guard lock(mutex_);
      for (const auto& [bytes, blocks] : std::exchange(released_, {})) {
        for (const Block* block : blocks) unused.push_back(blocks_.extract(block->data).mapped());
      }
    }
    for (const Block& block : unused) {
      for (const auto& [device, event] : block.uploads) {
        check(cudaEventSynchronize(event), "uploading");
        cudaEventDestroy(event);
      }
      cudaFreeHost(block.data);
    }
  }

  bool has(const void* address) {
    const std::lock_guard lock(mutex_);
    return holding(address) != nullptr;
  }

  void upload(Gpu& gpu, const void* from, void* to, size_t bytes) {
    const std::lock_guard lock(mutex_);
    std::map<int, cudaEvent_t>& uploads = holding(from)->uploads;
    if (!uploads.contains(gpu.index())) uploads.emplace(gpu.index(), new_event());
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, gpu.stream()), "uploading");
    check(cudaEventRecord(uploads[gpu.index()], gpu.stream()), "uploading");
  }

  void wait_for_uploads(const void* address) {
    std::map<int, cudaEvent_t> uploads;
    {
      const std::lock_guard lock(mutex_);
      if (const Block* const block = holding(address)) uploads = block->uploads;
    }
    for (const auto& [device, event] : uploads) check(cudaEventSynchronize(event), "uploading");
  }

 private:
  /// The oldest of that size, unless to make a new one is better than to wait for it.
  std::byte* take_released(size_t bytes) {
    const std::lock_guard lock(mutex_);
    std::deque<Block*>& blocks = released_[bytes];
    if (blocks.empty()) return nullptr;
    const bool plenty =
        blocks.size() >= std::clamp(most_pending_bytes / bytes, size_t{2}, most_pending_blocks);
    if (!plenty && blocks.front()->is_being_read()) return nullptr;
    std::byte* const data = blocks.front()->data;
    blocks.pop_front();
    return data;
  }

  Block* holding(const void* address) {
    const auto after = blocks_.upper_bound(address);
    if (after == blocks_.begin()) return nullptr;
    Block& block = std::prev(after)->second;
    return std::less<const void*>{}(address, block.data + block.bytes) ? &block : nullptr;
  }

  std::mutex mutex_;
  std::map<const void*, Block> blocks_;
  /// By size, oldest first.
  std::map<size_t, std::deque<Block*>> released_;
};

}  // namespace

void* allocate_pinned(size_t bytes) { return Pool::instance().take(bytes); }
void release_pinned(void* block) noexcept { Pool::instance().give_back(block); }
void empty_pinned_cache() { Pool::instance().clear(); }
bool is_pinned(const void* address) { return Pool::instance().has(address); }
void wait_for_uploads_from(const void* address) { Pool::instance().wait_for_uploads(address); }

void upload(Gpu& gpu, const void* from, void* to, size_t bytes) {
  Pool& pool = Pool::instance();
  if (pool.has(from)) {
    pool.upload(gpu, from, to, bytes);
    return;
  }
  for (size_t done = 0; done < bytes; done += staging_piece) {
    const size_t piece = std::min(staging_piece, bytes - done);
    const std::unique_ptr<void, decltype(&release_pinned)> block(pool.take(piece), release_pinned);
    std::memcpy(block.get(), static_cast<const std::byte*>(from) + done, piece);
    pool.upload(gpu, block.get(), static_cast<std::byte*>(to) + done, piece);
  }
}

}  // namespace weft::cuda
