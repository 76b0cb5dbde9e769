#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::kernel {

/// inputs -> y, through a loop that the user compiled. Inputs broadcast, and each view already has
/// the dtype that the loop takes. It is host code, so it is launched on the CPU alone.
struct UserLoop {
  void (*loop)(std::byte* const* operands, int64_t count, const void* function);
  const void* function;
};

}  // namespace weft::kernel

#define WEFT_USER_KERNELS(X) X(UserLoop)
