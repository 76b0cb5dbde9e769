// Kernels that turn values into positions, and positions into values.

#include "backends/cuda/copy.h"
#include "backends/cuda/device/alarm.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/scan.h"

namespace weft::cuda {
namespace {

/// The flags that one warp takes.
constexpr int mask_chunk = 512;

struct Mask {
  __device__ bool operator[](int64_t i) const { return i < size && flags[i] != 0; }

  const uint8_t* flags;
  int64_t size;
  int64_t chunks;
};

__global__ void count_true(Mask mask, int64_t* counts) {
  for (const int64_t thread : each_thread(mask.chunks * warp_size)) {
    const int64_t chunk = thread / warp_size;
    int count = 0;
    for (int i = lane_in_warp(); i < mask_chunk; i += warp_size) {
      count += mask[chunk * mask_chunk + i] ? 1 : 0;
    }
    count = warp_reduce(count, Sum());
    if (lane_in_warp() == 0) counts[chunk] = count;
  }
}

struct Coordinates {
  std::array<Divisor, max_rank> sizes;
  int rank;
  int64_t* rows;
  int64_t row_count;
};

/// `ends` has the running sums of the chunks' counts.
__global__ void write_coordinates(Mask mask, const int64_t* ends,
                                  const __grid_constant__ Coordinates y) {
  for (const int64_t thread : each_thread(mask.chunks * warp_size)) {
    const int64_t chunk = thread / warp_size;
    int64_t next_row = chunk == 0 ? 0 : ends[chunk - 1];
    for (int64_t i = chunk * mask_chunk + lane_in_warp(); next_row < ends[chunk]; i += warp_size) {
      const bool is_true = mask[i];
      const unsigned true_lanes = __ballot_sync(all_lanes, is_true ? 1 : 0);
      const int64_t row = next_row + __popc(true_lanes & lanes_before());
      next_row += __popc(true_lanes);
      if (!is_true || row >= y.row_count) continue;
      int64_t rest = i;
      for (int d = y.rank - 1; d >= 0; --d) {
        const Divisor::Result split = y.sizes[d].divide(rest);
        y.rows[row * y.rank + d] = split.remainder;
        rest = split.quotient;
      }
    }
  }
}

/// `elements` gives the offset of each one's label, that label's position, and its own class.
__global__ void mark_labels(const __grid_constant__ Offsets<3> elements, const int64_t* labels,
                            int64_t classes, IndexAlarm alarm, Elements<int32_t> y) {
  for (const int64_t i : each_thread(elements.count())) {
    const auto [offset, position, own_class] = elements[i];
    const int64_t label = labels[offset];
    if (own_class == 0 && (label < 0 || label >= classes)) sound(alarm, label, classes, position);
    y.store(i, label == own_class ? 1 : 0);
  }
}

}  // namespace

void run(Gpu& gpu, const kernel::Nonzero& /*op*/, Views in, Views out) {
  const StagedInput flags(gpu, in[0], contiguous_layout(in[0].shape, bool_));
  const Mask mask{flags.data<uint8_t>(), in[0].numel(), ceil_div(in[0].numel(), mask_chunk)};
  const Layout per_chunk = contiguous_layout(mask.chunks, int64);
  const Scratch<int64_t> counts(gpu, mask.chunks);
  const Scratch<int64_t> ends(gpu, mask.chunks);
  const Grid grid = thread_for_each(mask.chunks * warp_size);
  launch(gpu, count_true, grid, mask, counts.data());
  running_sums(gpu, counts.view(per_chunk), ends.view(per_chunk));

  Coordinates y{{}, in[0].rank(), out[0].as<int64_t>(), out[0].shape[0]};
  for (int d = 0; d < y.rank; ++d) y.sizes[d] = Divisor(in[0].shape[d]);
  launch(gpu, write_coordinates, grid, mask, ends.data(), y);
}

void run(Gpu& gpu, const kernel::OneHot& /*op*/, Views in, Views out) {
  const View& labels = in[0];
  const Shape& shape = out[0].shape;
  const int last = labels.rank();
  const Axes<3> elements(shape, all_dims(last + 1),
                         {inserted(labels.strides, last, 0),
                          inserted(contiguous_layout(labels.shape, int64).strides, last, 0),
                          unit_strides(shape, last)});
  launch(gpu, mark_labels, thread_for_each(elements.numel()), Offsets(elements),
         labels.as<int64_t>(), shape.back(),
         gpu.index_alarm({"one_hot", "label {0} at position {2} is out of range for size {1}"}),
         out[0]);
}

}  // namespace weft::cuda
