#pragma once

#include <cstddef>

#include "backends/cuda/gpu.h"

// Page-locked host memory, which a GPU reads while the host goes on. It is slow to get, so blocks
// are kept, and one is lent again only when every upload from it has finished.
namespace weft::cuda {

/// The block is up to a quarter larger, so that near sizes can share it.
[[nodiscard]] void* allocate_pinned(size_t bytes);
void release_pinned(void* block) noexcept;
/// Returns the released blocks to the system.
void empty_pinned_cache();

// These take any address on the host.
[[nodiscard]] bool is_pinned(const void* address);
void wait_for_uploads_from(const void* address);

/// Queues a copy to the device. Memory that is not pinned goes through blocks that are, and may be
/// reused at once. It waits only if the host has got tens of megabytes ahead of the device.
void upload(Gpu& gpu, const void* from, void* to, size_t bytes);

}  // namespace weft::cuda
