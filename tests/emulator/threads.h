#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>

// A grid's threads, one at a time. Each runs for as long as it can, and its warp goes ahead of the
// next, so that a missing barrier gives a wrong answer. WEFT_EMULATOR_ORDER=reverse starts from the
// last block and the last thread, which shows the other half of such faults.
namespace weft::emulator {

struct Position {
  uint3 thread;
  uint3 block;
  dim3 threads;
  dim3 blocks;
  int lane;
};

/// Of the thread that is running.
inline constinit Position position{};

inline constexpr int most_threads = 1024;

/// What a block may share unless its kernel has asked for more, and the least limit of any card.
inline constexpr size_t usual_shared_bytes = size_t{48} << 10;
inline constexpr size_t most_shared_bytes = size_t{99} << 10;

/// Only one grid runs at a time.
void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& kernel);

/// Returns when every thread of the block has called it.
void meet_block();
/// The same for the warp. Returns the value that each lane passed.
const uint64_t* meet_warp(unsigned mask, uint64_t value);

/// This block's memory for one declaration, or for null its dynamic memory. It starts as NaN.
void* shared_array(const void* site, size_t bytes);

/// For a fault that on a card would be a hang or undefined.
[[noreturn]] void die(const char* why);

}  // namespace weft::emulator
