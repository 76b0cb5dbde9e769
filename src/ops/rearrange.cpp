// Copies that repeat elements or change their order.

#include <algorithm>

#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/conversion.h"
#include "ops/views.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

struct Flip : kernel::Flip {
  static constexpr std::string_view name = "flip";

  [[nodiscard]] static Layout infer(Inputs in) { return dense_like(in[0], in[0].dtype); }
  [[nodiscard]] kernel::Flip kernel(Inputs /*in*/) const { return *this; }
  void derive(Backward& b) const { b.give(0, apply(*this, std::move(b.gradient()))); }
};

/// A copy of `x` in which each block of the dimensions from `first` comes `count` times in a row,
/// which makes dimension `grown` that much longer.
Tensor repeat_blocks(std::string_view op, const Tensor& x, int first, int grown, int64_t count) {
  if (count < 0) fail<ShapeError>("{}: cannot repeat {} times; use 0 or more", op, count);
  const Shape& shape = impl(x).shape;
  const int64_t length = contiguous_layout({shape[grown], count}, x.dtype()).numel();
  const int64_t blocks = product(sublist(shape, 0, first));
  const int64_t block = product(sublist(shape, first, shape.size()));
  const Copy copy{op, contiguous_layout({blocks, count, block}, x.dtype())};
  return reshaped(apply(copy, reshaped(x, {blocks, 1, block})), replaced(shape, grown, length));
}

void require_output_size(const RepeatInterleaveOptions& options, int64_t total) {
  if (options.output_size.value_or(total) != total) {
    fail<ShapeError>("repeat_interleave: output_size is {}, but the repeats add up to {}",
                     *options.output_size, total);
  }
}

/// Each position from 0, as many times as `counts` says.
Tensor repeated_positions(const Tensor& counts, Device device,
                          const RepeatInterleaveOptions& options) {
  if (counts.device().is_meta()) {
    if (!options.output_size) {
      fail<DeviceError>("repeat_interleave: a meta tensor has no repeats to add; give output_size");
    }
    return empty(*options.output_size, {.dtype = int64, .device = counts.device()});
  }
  const std::vector<int64_t> values = counts.to_vector<int64_t>();
  int64_t total = 0;
  for (const int64_t count : values) {
    if (count < 0 || __builtin_add_overflow(total, count, &total)) {
      fail<ShapeError>("repeat_interleave: cannot repeat an entry {} times", count);
    }
  }
  require_output_size(options, total);
  const Tensor positions = allocate(contiguous_layout(total, int64), Device::cpu());
  auto* next = impl(positions).as<int64_t>();
  for (int64_t i = 0; i < std::ssize(values); ++i) next = std::fill_n(next, values[i], i);
  return positions.to(device);
}

Tensor roll_along(const Tensor& x, int64_t shift, int dim) {
  const int64_t size = x.size(dim);
  const int64_t wrapped = size == 0 ? 0 : (shift % size + size) % size;
  const std::vector<Tensor> parts = split(x, {size - wrapped, wrapped}, dim);
  return cat({parts[1], parts[0]}, dim);
}

}  // namespace

Tensor repeat(Tensor x, const Shape& repeats) {
  Shape shape = impl(x, "repeat").shape;
  if (repeats.size() < shape.size()) {
    fail<ShapeError>("repeat: got the counts {} for shape {}; give one for each dimension", repeats,
                     shape);
  }
  while (shape.size() < repeats.size()) shape = inserted(shape, 0, 1);
  x = reshaped(std::move(x), shape);
  if (std::ranges::count(repeats, 1) == repeats.size()) return x.clone();
  // From the inside out, so that the largest copy moves the longest runs.
  for (int d = shape.size() - 1; d >= 0; --d) {
    if (repeats[d] != 1) x = repeat_blocks("repeat", x, d, d, repeats[d]);
  }
  return x;
}

Tensor repeat_interleave(Tensor x, Operand repeats, const RepeatInterleaveOptions& options) {
  const int64_t count = impl(x, "repeat_interleave").numel();
  return repeat_interleave(reshaped(std::move(x), count), std::move(repeats), 0, options);
}

template <class>
Tensor repeat_interleave(Tensor x, Operand repeats, int64_t dim,
                         const RepeatInterleaveOptions& options) {
  constexpr std::string_view op = "repeat_interleave";
  if (impl(x, op).rank() == 0) {
    fail<IndexError>("repeat_interleave: a 0-d tensor has no dimension {}; leave it out", dim);
  }
  const int d = wrap_dim(op, dim, impl(x).rank());
  const Tensor counts = unwrap(std::move(repeats));
  if (const DType dtype = impl(counts, op).dtype; dtype != int32 && dtype != int64) {
    fail<DTypeError>("repeat_interleave: repeats is {}, but must be int32 or int64", dtype);
  }
  if (impl(counts).is_number) {
    Tensor y = repeat_blocks(op, x, d + 1, d, counts.item<int64_t>());
    require_output_size(options, y.size(d));
    return y;
  }
  if (counts.dim() > 1 || !broadcasts_to(counts.shape(), x.size(d))) {
    fail<ShapeError>("repeat_interleave: repeats is {}, but dimension {} of {} needs [{}] or [1]",
                     counts.shape(), d, x.shape(), x.size(d));
  }
  Tensor positions = repeated_positions(counts.expand(x.size(d)), x.device(), options);
  return index_select(std::move(x), d, std::move(positions));
}
template Tensor repeat_interleave(Tensor, Operand, int64_t, const RepeatInterleaveOptions&);

Tensor flip(Tensor x, const Dims& dims) {
  const Flip op{{dim_set(Flip::name, dims, impl(x, Flip::name).rank())}};
  return apply(op, std::move(x));
}

Tensor roll(Tensor x, const Shape& shifts, const Dims& dims) {
  const Shape shape = impl(x, "roll").shape;
  if (shifts.size() != std::max(dims.size(), 1)) {
    fail<ShapeError>("roll: got the shifts {} for the dimensions {}; give one for each", shifts,
                     dims);
  }
  if (dims.empty()) return reshaped(roll_along(reshaped(x, product(shape)), shifts[0], 0), shape);
  if (shape.empty()) fail<IndexError>("roll: a 0-d tensor has no dimensions {}", dims);
  for (int i = 0; i < dims.size(); ++i) {
    x = roll_along(x, shifts[i], wrap_dim("roll", dims[i], shape.size()));
  }
  return x;
}

}  // namespace weft
