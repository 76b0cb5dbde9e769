#pragma once

#include "backends/cuda/gpu.h"
#include "dispatch/kernels/attention.h"

namespace weft::cuda {

/// The scores that attention holds at one time. A matrix belongs to one group of one batch entry,
/// and has a row for each query and each of the group's heads, with the heads inside.
struct Strip {
  int64_t first_matrix;
  int64_t matrices;
  int64_t first_row;
  int64_t rows;
  /// No query of the strip sees a later key.
  int64_t keys;
};

/// What all strips of one launch have in common.
struct Softmax : kernel::Attention {
  int64_t groups;
  int64_t heads_a_group;
  int64_t keys;
  const View* mask;
  const View* totals;
};

// Each view below is [matrices, rows, keys], with rows at an even pitch. Scores and pulls are of
// the dtype that the others are computed in, and if it is the same one, they may be the same
// memory.

/// Also writes the strip's totals.
void find_probabilities(Gpu& gpu, const Softmax& softmax, const Strip& strip, const View& scores,
                        const View& probabilities);

/// `pulls` is the gradient of the probabilities, and `slopes` that of the scaled scores.
void find_slopes(Gpu& gpu, const Softmax& softmax, const Strip& strip, const View& scores,
                 const View& pulls, const View& probabilities, const View& slopes);

}  // namespace weft::cuda
