#pragma once

#include "support/expect.h"
#include "weft/dist.h"

namespace weft::test {

/// Small, and no multiple of an element, so that most tensors here travel in uneven pieces.
inline constexpr int64_t chunk_bytes = 1001;

/// What this rank has asked of MPI so far.
struct Traffic {
  int64_t scatters = 0;
  int64_t largest_bytes = 0;
};
inline Traffic traffic;

inline void expect_same_on_all_ranks(const Tensor& tensor) {
  for (const Tensor& other : dist::all_gather(tensor)) EXPECT_IDENTICAL(other, tensor.detach());
}

}  // namespace weft::test
