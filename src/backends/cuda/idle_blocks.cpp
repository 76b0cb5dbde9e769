#include "backends/cuda/idle_blocks.h"

#include <new>

namespace weft::cuda {
namespace {

/// A kernel on more than this hides the driver's time.
constexpr size_t largest_block = size_t{32} << 20;
/// The pool cannot cut other sizes from what is kept here. So when either limit is reached, all of
/// it goes back, and with it the sizes that no longer come.
constexpr size_t most_bytes = size_t{1} << 30;
constexpr size_t most_sizes = 1024;

}  // namespace

void* IdleBlocks::take(size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = by_size_.find(bytes);
  if (found == by_size_.end() || found->second.empty()) return nullptr;
  void* const block = found->second.back();
  found->second.pop_back();
  bytes_ -= bytes;
  return block;
}

bool IdleBlocks::keep(void* block, size_t bytes) noexcept try {
  if (bytes > largest_block) return false;
  const std::lock_guard lock(mutex_);
  if (bytes_ + bytes > most_bytes || by_size_.size() > most_sizes) clear_while_locked();
  by_size_[bytes].push_back(block);
  bytes_ += bytes;
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

void IdleBlocks::clear() noexcept {
  const std::lock_guard lock(mutex_);
  clear_while_locked();
}

void IdleBlocks::clear_while_locked() noexcept {
  for (const auto& [size, blocks] : by_size_) {
    for (void* const block : blocks) cudaFreeAsync(block, stream_);
  }
  by_size_.clear();
  bytes_ = 0;
}

size_t IdleBlocks::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace weft::cuda
