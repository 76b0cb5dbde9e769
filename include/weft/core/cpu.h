#pragma once

#include <string_view>

#include "weft/core/export.h"

namespace weft {

/// The instruction set that the CPU kernels run on: "avx512", "avx2", "neon" or "fallback".
/// It is the best that the processor has, unless `WEFT_ISA` names another.
[[nodiscard]] WEFT_API std::string_view cpu_instruction_set();

}  // namespace weft
