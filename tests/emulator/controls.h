#pragma once

#include <cstdint>

// What a test can ask of the emulator, and of no card. It finds these with `emulated_function`.
extern "C" {

/// After `count` more blocks, of device memory or pinned, every one is refused.
void emulator_allow_allocations(int64_t count);

/// Of all the blocks that have not been freed. One from a pool is, when its stream gets that far.
int64_t emulator_allocated_bytes();
}
