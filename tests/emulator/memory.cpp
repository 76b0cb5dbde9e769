// Device memory is the host's. It holds NaN before it is written and after it is freed.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <map>

#include "emulator/controls.h"
#include "emulator/streams.h"
#include "emulator/threads.h"

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

struct CUmemPoolHandle_st {
  size_t used = 0;
  size_t reserved = 0;
};

namespace weft::emulator {
namespace {

constexpr size_t capacity = size_t{2} << 30;
constexpr size_t alignment = 256;
/// NaN in every floating-point dtype, and a large index.
constexpr unsigned char poison = 0xFF;

#ifdef WEFT_ADDRESS_SANITIZER
constexpr size_t guard_bytes = 0;  // The sanitizer has its own, which catch reads too.
#else
constexpr size_t guard_bytes = alignment;
#endif

struct Block {
  size_t bytes;
  cudaMemPool_t pool;
};

std::array<CUmemPoolHandle_st, device_count> pools;
int64_t allocations_left = INT64_MAX;

/// Never destroyed, since static tensors may be freed after it would be.
std::map<void*, Block>& blocks() {
  static auto& all = *new std::map<void*, Block>;
  return all;
}

cudaError_t new_block(void** block, size_t bytes, cudaMemPool_t pool) {
  const auto lock = lock_runtime();
  void* start = nullptr;
  if (allocations_left-- <= 0 || bytes > capacity ||
      posix_memalign(&start, alignment, bytes + 2 * guard_bytes) != 0) {
    return cudaErrorMemoryAllocation;
  }
  std::memset(start, poison, bytes + 2 * guard_bytes);
  *block = static_cast<char*>(start) + guard_bytes;
  blocks()[*block] = {bytes, pool};
  return cudaSuccess;
}

void delete_block(void* block) {
  const auto lock = lock_runtime();
  const size_t bytes = blocks().extract(block).mapped().bytes;
  auto* const start = static_cast<unsigned char*>(block) - guard_bytes;
  for (const unsigned char* guard : {start, start + guard_bytes + bytes}) {
    if (std::any_of(guard, guard + guard_bytes, [](auto byte) { return byte != poison; })) {
      die("a kernel wrote outside its memory");
    }
  }
  // Through a pointer, or the compiler would drop a write to memory that is about to be freed.
  static void* (*const volatile overwrite)(void*, int, size_t) = std::memset;
  overwrite(block, poison, bytes);
  std::free(start);
}

}  // namespace
}  // namespace weft::emulator

using namespace weft::emulator;

void emulator_allow_allocations(int64_t count) {
  const auto lock = lock_runtime();
  allocations_left = count;
}

int64_t emulator_allocated_bytes() {
  const auto lock = lock_runtime();
  size_t bytes = 0;
  for (const auto& [address, block] : blocks()) bytes += block.bytes;
  return static_cast<int64_t>(bytes);
}

cudaError_t cudaMalloc(void** devPtr, size_t size) { return new_block(devPtr, size, nullptr); }

cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned /*flags*/) {
  return new_block(pHost, size, nullptr);
}

cudaError_t cudaFreeHost(void* ptr) {
  delete_block(ptr);
  return cudaSuccess;
}

cudaError_t cudaFree(void* devPtr) { return cudaFreeHost(devPtr); }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const auto lock = lock_runtime();
  *total = capacity;
  *free = capacity - pools[current_device()].reserved;
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool, const cudaMemPoolProps* poolProps) {
  *memPool = &pools.at(poolProps->location.id);
  return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t /*memPool*/) { return cudaSuccess; }

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*memPool*/, cudaMemPoolAttr attr,
                                    void* /*value*/) {
  return attr == cudaMemPoolAttrReleaseThreshold ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void* value) {
  const auto lock = lock_runtime();
  switch (attr) {
    case cudaMemPoolAttrUsedMemCurrent: *static_cast<uint64_t*>(value) = memPool->used; break;
    case cudaMemPoolAttrReservedMemCurrent:
      *static_cast<uint64_t*>(value) = memPool->reserved;
      break;
    default: return cudaErrorInvalidValue;
  }
  return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep) {
  const auto lock = lock_runtime();
  memPool->reserved = std::clamp(minBytesToKeep, memPool->used, memPool->reserved);
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (size > capacity - memPool->used) return cudaErrorMemoryAllocation;
  if (const cudaError_t status = new_block(ptr, size, memPool); status != cudaSuccess)
    return status;
  memPool->used += size;
  memPool->reserved = std::max(memPool->reserved, memPool->used);
  // The block is not the stream's until now, so whatever another stream wrote before is lost.
  return cudaMemsetAsync(*ptr, poison, size, stream);
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  const auto lock = lock_runtime();
  const Block& block = blocks().at(devPtr);
  block.pool->used -= block.bytes;
  if (queue(hStream, [=] { delete_block(devPtr); }) != cudaSuccess) {
    die("memory was freed while another device was current");
  }
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return queue(stream, [=] { std::memset(devPtr, value, count); });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return queue(stream, [=] { std::memcpy(dst, src, count); });
}

cudaError_t cudaMemcpyPeerAsync(void* dst, int /*dstDevice*/, const void* src, int /*srcDevice*/,
                                size_t count, cudaStream_t stream) {
  return cudaMemcpyAsync(dst, src, count, cudaMemcpyDeviceToDevice, stream);
}

// NOLINTEND(readability-identifier-naming)
