// Kernels that are copies between cleverly chosen views.

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "core/parallel.h"
#include "dispatch/flipped.h"

namespace weft::cpu {

void run(const kernel::Cat& op, Views in, Views out) {
  const View& y = out[0];
  const Scratch<int64_t> starts(in.size());
  for (int64_t i = 0, start = 0; i < in.size(); ++i) {
    starts[i] = start;
    start += in[i].shape[op.dim];
  }
  const auto copy_pieces = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (in[i].numel() == 0) continue;
      std::byte* const place = y.data + starts[i] * y.strides[op.dim] * element_size(y.dtype);
      copy(in[i], view_of(place, {in[i].shape, y.strides, y.dtype}));
    }
  };

  // Threads share out many small pieces, unless those interleave within cache lines. Otherwise
  // each copy is threaded by itself.
  const int64_t typical = y.numel() / in.size();
  const int64_t typical_run = y.strides[op.dim] * y.shape[op.dim] / in.size();
  if (in.size() >= 8 && typical < 32768 && typical_run >= 16) {
    parallel_for(in.size(), grain_for(typical / 2 + 128), copy_pieces);
  } else {
    copy_pieces(0, in.size());
  }
}

void run(const kernel::Flip& op, Views in, Views out) { copy(flipped(op, in[0]), out[0]); }

}  // namespace weft::cpu
