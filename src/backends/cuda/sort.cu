// Values become unsigned keys that ascend in the wanted order, as on the CPU.

#include "backends/cuda/sort.h"

#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

template <class T>
__device__ uint64_t ascending_key(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr Bits sign_bit = Bits{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(value) ^ sign_bit;
  } else {
    if (is_nan(value)) return ~Bits{0};
    // Zeros of both signs get one key.
    return value < 0 ? ~std::bit_cast<Bits>(value) : std::bit_cast<Bits>(value) | sign_bit;
  }
}

/// Cuts a key down to the bits that a narrow dtype can change, which saves passes.
struct KeyFormat {
  KeyFormat(DType dtype, bool descending) : bits(8 * static_cast<int>(element_size(dtype))) {
    if (is_half(dtype)) {
      dropped = significand_bits(float32) - significand_bits(dtype);
      bits = 32 - dropped;
    } else if (dtype == int8 || dtype == int16) {
      bias = uint64_t{1} << (bits - 1);
    }
    mask = ~uint64_t{0} >> (64 - bits);
    flip = descending ? mask : 0;
  }

  __device__ uint64_t operator()(uint64_t key) const {
    return (((key + bias) >> dropped) & mask) ^ flip;
  }

  int bits;
  int dropped = 0;
  uint64_t bias = 0;
  uint64_t mask;
  uint64_t flip;
};

/// `places` gives an element's offset in `x`, and its position in its row.
template <class T, class Key>
__global__ void make_entries(const __grid_constant__ Offsets<2> places, Elements<T> x,
                             KeyFormat format, Entry<Key>* entries) {
  for (const int64_t i : each_thread(places.count())) {
    const auto [offset, position] = places[i];
    entries[i] = {static_cast<Key>(format(ascending_key(x.load(offset)))),
                  static_cast<Key>(position)};
  }
}

template <class Key>
__global__ void write_positions(const __grid_constant__ Offsets<1> sorted,
                                const Entry<Key>* entries, int64_t* y) {
  for (const int64_t i : each_thread(sorted.count())) y[i] = entries[sorted[i][0]].position;
}

}  // namespace

void run(Gpu& gpu, const kernel::Sort& op, Views in, Views out) {
  const View& x = in[0];
  const int64_t length = x.shape[op.dim];
  const Dims dim_last = inserted(without(all_dims(x.rank()), op.dim), x.rank() - 1, op.dim);
  const Offsets places(Axes<2>(x.shape, dim_last, {x.strides, unit_strides(x.shape, op.dim)}));
  const Offsets sorted(Axes<1>(out[0].shape, all_dims(x.rank()),
                               {ordered_layout(x.shape, dim_last, int64).strides}));

  const KeyFormat format(x.dtype, op.descending);
  visit_compute_dtype(x.dtype, [&]<class T>() {
    visit_key(format.bits, length, [&]<class Key>() {
      const Scratch<Entry<Key>> entries(gpu, x.numel());
      launch(gpu, make_entries<T, Key>, thread_for_each(x.numel()), places, x, format,
             entries.data());
      sort_rows(gpu, entries.data(), x.numel() / length, length, format.bits);
      launch(gpu, write_positions<Key>, thread_for_each(sorted.count()), sorted, entries.data(),
             out[0].as<int64_t>());
    });
  });
}

}  // namespace weft::cuda
