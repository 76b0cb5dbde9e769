#pragma once

#include "dispatch/backend.h"

// The CPU's version of each kernel. Their contracts are in dispatch/kernels/.
namespace weft::cpu {

#define WEFT_DECLARE(name) void run(const kernel::name& op, Views in, Views out);
WEFT_KERNELS(WEFT_DECLARE)
#undef WEFT_DECLARE

}  // namespace weft::cpu
