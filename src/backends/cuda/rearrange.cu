// Kernels that are copies between cleverly chosen views.

#include "backends/cuda/copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/jobs.h"
#include "backends/cuda/kernels.h"
#include "dispatch/flipped.h"

namespace weft::cuda {
namespace {

constexpr int64_t units_per_block = 4 * block_threads;

/// A dense piece, whose rows lie apart in the result.
struct Piece {
  const std::byte* from;
  std::byte* to;
  Divisor row_units;
  int64_t units;
};

template <class Unit>
__global__ void join_pieces(const __grid_constant__ JobTable<Piece> pieces, int64_t pitch) {
  const auto share = pieces.own_share();
  const Piece piece = share.job;
  const int64_t first = share.block * units_per_block;
  for (const int i : each_in_block(at_most<units_per_block>(piece.units - first))) {
    const auto [row, column] = piece.row_units.divide(first + i);
    reinterpret_cast<Unit*>(piece.to + row * pitch)[column] =
        reinterpret_cast<const Unit*>(piece.from)[first + i];
  }
}

}  // namespace

void run(Gpu& gpu, const kernel::Cat& op, Views in, Views out) {
  const View& y = out[0];
  const Dims order = memory_order(y);
  const int64_t size = element_size(y.dtype);
  const int64_t slice_bytes = ordered_layout(y.shape, order, y.dtype).strides[op.dim] * size;
  const int64_t pitch = y.shape[op.dim] * slice_bytes;

  // The pieces that are laid out like the result share one launch, and any other gets a copy.
  std::vector<std::pair<const View*, std::byte*>> alike;
  CommonUnit unit(pitch);
  for (int64_t i = 0, start = 0; i < in.size(); ++i) {
    const View& piece = in[i];
    if (piece.numel() == 0) continue;
    std::byte* const place = y.data + start * y.strides[op.dim] * size;
    start += piece.shape[op.dim];
    if (piece.dtype == y.dtype && y.is_dense() &&
        same_order(piece, ordered_layout(piece.shape, order, y.dtype))) {
      alike.emplace_back(&piece, place);
      unit.add(piece.data, place, piece.shape[op.dim] * slice_bytes);
    } else {
      copy(gpu, piece, {{piece.shape, y.strides, y.dtype}, place, y.device});
    }
  }

  Jobs<Piece> jobs;
  for (const auto& [piece, place] : alike) {
    const int64_t units = piece->numel() * size / unit.bytes();
    jobs.add(
        {piece->data, place, Divisor(piece->shape[op.dim] * slice_bytes / unit.bytes()), units},
        ceil_div(units, units_per_block));
  }
  unit.visit([&]<class Unit>() { jobs.launch(gpu, join_pieces<Unit>, pitch); });
}

void run(Gpu& gpu, const kernel::Flip& op, Views in, Views out) {
  copy(gpu, flipped(op, in[0]), out[0]);
}

}  // namespace weft::cuda
