#pragma once

#include <cuda_runtime.h>

#include "backends/cuda/bad_index.h"

namespace weft::cuda {

/// Makes the launching thread's next wait throw an `IndexError`. One report is kept until then.
inline __device__ void sound(const IndexAlarm& alarm, int64_t index, int64_t size,
                             int64_t position = 0) {
  if (atomicCAS(alarm.claimed, 0U, 1U) != 0) return;
  *alarm.report = {alarm.complaint, index, size, position, 0};
  __threadfence_system();
  *static_cast<volatile unsigned*>(&alarm.report->filled) = 1;
}

}  // namespace weft::cuda
