#pragma once

#include <cstddef>

// The running thread's copies into shared memory. Each spoils its destination at once, and fills it
// only when it is waited for, so that a missing wait or barrier gives NaN.
namespace weft::emulator {

/// A null `global` stands for zeros.
void start_copy(void* shared, const void* global, size_t bytes);
void end_batch();
void wait_for_batches(int pending);

[[nodiscard]] bool has_pending_copies();

}  // namespace weft::emulator
