#include "backends/cuda/pinned.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "core/blocks.h"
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
  [[nodiscard]] bool is_being_read() const {
    return std::ranges::any_of(uploads, [](const auto& upload) {
      return cudaEventQuery(upload.second.get()) != cudaSuccess;
    });
  }

  Owned<void*, cudaFreeHost> memory;
  size_t bytes;
  /// By device: the end of the latest upload to it.
  std::map<int, Event> uploads{};
};

/// A block moves from list to list, so that to release one needs no memory.
using Blocks = std::list<Block>;

using Loan = Owned<void*, release_pinned>;

void wait_for_upload(int device, cudaEvent_t end) {
  // In a thread with no current device, the runtime would start a context on GPU 0.
  const CurrentContext current(device);
  check(cudaEventSynchronize(end), "uploading");
}

class Pool {
 public:
  /// Never destroyed, since static tensors may release their blocks after it would be.
  static Pool& instance() {
    static Pool& pool = *new Pool;
    return pool;
  }

  void* take(size_t wanted) {
    const size_t bytes = SizeClass(std::max(wanted, smallest_block)).bytes;
    Loan reused(take_released(bytes));
    if (!reused) return take_new(bytes);
    wait_for_uploads(reused.get());
    return reused.release();
  }

  void give_back(const void* data) noexcept {
    const std::lock_guard lock(mutex_);
    const auto block = by_address_.at(data);
    Blocks& released = released_.at(block->bytes);
    released.splice(released.end(), lent_, block);
  }

  void clear() {
    Blocks unused;
    {
      const std::lock_guard lock(mutex_);
      for (auto& [bytes, blocks] : released_) unused.splice(unused.end(), blocks);
      for (const Block& block : unused) by_address_.erase(block.memory.get());
    }
    for (const Block& block : unused) {
      for (const auto& [device, end] : block.uploads) wait_for_upload(device, end.get());
    }
  }

  bool has(const void* address) {
    const std::lock_guard lock(mutex_);
    return holding(address) != nullptr;
  }

  void upload(Gpu& gpu, const void* from, void* to, size_t bytes) {
    const std::lock_guard lock(mutex_);
    std::map<int, Event>& uploads = holding(from)->uploads;
    if (!uploads.contains(gpu.index())) uploads.emplace(gpu.index(), new_event());
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, gpu.stream()), "uploading");
    check(cudaEventRecord(uploads[gpu.index()].get(), gpu.stream()), "uploading");
  }

  void wait_for_uploads(const void* address) {
    std::vector<std::pair<int, cudaEvent_t>> uploads;
    {
      const std::lock_guard lock(mutex_);
      const Block* const block = holding(address);
      if (block == nullptr) return;
      for (const auto& [device, end] : block->uploads) uploads.emplace_back(device, end.get());
    }
    for (const auto& [device, end] : uploads) wait_for_upload(device, end);
  }

 private:
  /// The oldest of that size, unless to make a new one is better than to wait for it.
  void* take_released(size_t bytes) {
    const std::lock_guard lock(mutex_);
    Blocks& blocks = released_[bytes];
    if (blocks.empty()) return nullptr;
    const bool plenty =
        blocks.size() >= std::clamp(most_pending_bytes / bytes, size_t{2}, most_pending_blocks);
    if (!plenty && blocks.front().is_being_read()) return nullptr;
    lent_.splice(lent_.end(), blocks, blocks.begin());
    return lent_.back().memory.get();
  }

  void* take_new(size_t bytes) {
    Blocks added;
    Block& block = added.emplace_back(Block{nullptr, bytes});
    void* data = nullptr;
    cudaError_t status = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
    if (status == cudaErrorMemoryAllocation) {
      clear();
      status = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
    }
    if (status != cudaSuccess) fail_with(status, text("pinning {} bytes of host memory", bytes));
    block.memory.reset(data);

    const std::lock_guard lock(mutex_);
    by_address_.emplace(data, added.begin());
    lent_.splice(lent_.end(), added);
    return data;
  }

  Block* holding(const void* address) {
    const auto after = by_address_.upper_bound(address);
    if (after == by_address_.begin()) return nullptr;
    const auto& [start, block] = *std::prev(after);
    const void* const end = static_cast<const std::byte*>(start) + block->bytes;
    return std::less()(address, end) ? &*block : nullptr;
  }

  std::mutex mutex_;
  Blocks lent_;
  /// Oldest first, for each size that has ever been taken.
  std::map<size_t, Blocks> released_;
  std::map<const void*, Blocks::iterator> by_address_;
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
    // Few sizes, since each may hold `most_pending_bytes`.
    const Loan block(pool.take(std::bit_ceil(piece)));
    std::memcpy(block.get(), static_cast<const std::byte*>(from) + done, piece);
    pool.upload(gpu, block.get(), static_cast<std::byte*>(to) + done, piece);
  }
}

}  // namespace weft::cuda
