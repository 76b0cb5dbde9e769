#include "ops/gather_scatter.h"

#include <algorithm>

#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/creation.h"
#include "ops/write.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

using kernel::Addressing;
using kernel::Combine;

Vector<Tensor> followed_by(Vector<Tensor> inputs, std::span<const Tensor> indices) {
  inputs.insert(inputs.end(), indices.begin(), indices.end());
  return inputs;
}

/// The inputs from `first` onwards.
constexpr Saves all_from(int first) { return {~0U << first, 0}; }

Vector<Tensor> saved_from(const Backward& b, int first) {
  Vector<Tensor> indices;
  for (int i = first; i < b.input_count(); ++i) indices.push_back(b.input(i));
  return indices;
}

Tensor zero_like(const Tensor& x) { return zeros_in({{}, {}, x.dtype()}, x.device()); }

/// A kernel with an empty result never runs, and so could not make this check.
void require_entries(const Addressing& addressing, const Shape& shape, Inputs in, int first_index) {
  for (int i = first_index; i < in.size(); ++i) {
    if (in[i].numel() == 0) return;
  }
  for (int d = 0; d < shape.size(); ++d) {
    if (shape[d] == 0 && addressing.follows[d] == Addressing::indexed) {
      fail<IndexError>("{}: every index is out of range for a dimension of size 0", addressing.op);
    }
  }
}

/// x, source, indices... -> y
struct Scatter : kernel::Scatter {
  std::string_view name;
  Layout layout;
  Shape grid;
  bool distinct;

  Scatter(const Places& places, Combine how, const Layout& result)
      : kernel::Scatter{places.addressing, how},
        name(places.addressing.op),
        layout(result),
        grid(places.grid),
        distinct(places.distinct) {}

  [[nodiscard]] Layout infer(Inputs in) const {
    require_entries(addressing, layout.shape, in, 2);
    return layout;
  }
  [[nodiscard]] kernel::Scatter kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] Saves saves(int input) const {
    switch (combine) {
      case Combine::add: return input == 0 ? Saves{} : all_from(2);
      case Combine::replace: return all_from(2);
      case Combine::multiply: return all_from(input == 0 ? 1 : 0);
      default: return all_from(0) | Saves::output();
    }
  }
  void derive(Backward& b) const;
};

Vector<Tensor> scatter_inputs(Tensor x, const Places& places, const Tensor& source) {
  const bool fills_grid = impl(source).shape == places.grid;
  return followed_by({std::move(x), fills_grid ? source : source.expand(places.grid)},
                     places.indices);
}

/// `scattered` with the result in `layout`, to which `x` broadcasts.
Tensor scattered_in(const Layout& layout, Tensor x, const Places& places, const Tensor& source,
                    Combine combine) {
  Vector<Tensor> inputs = scatter_inputs(std::move(x), places, source);
  return std::move(dispatch(ErasedOp(Scatter(places, combine, layout)), inputs)[0]);
}

/// The sum of the values that go to each element of a tensor like `x`.
Tensor totals(const Layout& x, const Places& places, const Tensor& values) {
  const Combine combine = places.distinct ? Combine::replace : Combine::add;
  return scattered_in(dense_like(x, values.dtype()), zero_like(values), places, values, combine);
}

Tensor products(const Layout& x, const Places& places, const Tensor& values) {
  const Tensor one = ones({}, {.dtype = values.dtype(), .device = values.device()});
  return scattered_in(x, one, places, values, Combine::multiply);
}

/// Which positions of the grid no later one overwrites. They are numbered, and read their numbers
/// back; dimensions along which no index changes need only one entry.
Tensor last_writers(const Shape& x, Places places) {
  Shape varying = places.grid;
  std::ranges::fill(varying, 1);
  for (const Tensor& index : places.indices) {
    varying = broadcast_shapes(places.addressing.op, varying, index.shape());
  }
  Shape board = x;
  for (int d = 0; d < x.size(); ++d) {
    const int64_t followed = places.addressing.follows[d];
    if (followed != Addressing::indexed) board[d] = varying[followed];
  }
  places.grid = varying;

  const Device device = places.indices[0].device();
  const Tensor numbers = arange(product(varying), {.device = device}).view(varying);
  const Tensor marks = allocate(contiguous_layout(board, int64), device);
  scatter_in_place(marks, places, numbers);
  return gathered(marks, places) == numbers;
}

void derive_replace(Backward& b, const Places& places) {
  const Tensor& g = b.gradient();
  if (b.needs(0)) b.give(0, scattered(g, places, zero_like(g), Combine::replace));
  if (!b.needs(1)) return;
  Tensor taken = gathered(g, places);
  if (!places.distinct && taken.numel() > 1) {
    taken = where(last_writers(g.shape(), places), std::move(taken), 0);
  }
  b.give(1, std::move(taken));
}

void derive_product(Backward& b, const Places& places, const Layout& y) {
  const Tensor& g = b.gradient();
  const Tensor source = b.input(1);
  if (b.needs(0)) b.give(0, g * products(y, places, source));
  if (!b.needs(1)) return;

  // A factor's gradient is the product of the others, and zeros cannot be divided out. A lone other
  // zero stays in as a factor, since the second derivative depends on it.
  const auto sum_of_others = [&](const Tensor& values) {
    return gathered(totals(y, places, values), places) - values;
  };
  const Tensor is_zero = source == 0;
  const Tensor other_zeros = sum_of_others(is_zero.to(int64));
  const Tensor zero_factor =
      where(other_zeros == 1, sum_of_others(where(is_zero, source, 0)), other_zeros == 0);
  const Tensor nonzero = where(is_zero, 1, source);
  b.give(1,
         gathered(g * b.input(0) * products(y, places, nonzero), places) / nonzero * zero_factor);
}

/// Ties share the gradient evenly.
void derive_extreme(Backward& b, const Places& places) {
  const Tensor y = b.output().detach();
  const Tensor kept = b.input(0) == y;
  const Tensor sent = b.input(1) == gathered(y, places);
  const Tensor share =
      b.gradient() / scattered(kept.to(int64), places, sent.to(int64), Combine::add);
  if (b.needs(0)) b.give(0, share * kept);
  if (b.needs(1)) b.give(1, gathered(share, places) * sent);
}

void Scatter::derive(Backward& b) const {
  const bool passes_through = combine == Combine::add && !b.needs(1);
  const Vector<Tensor> indices = passes_through ? Vector<Tensor>() : saved_from(b, 2);
  const Places places{addressing, grid, indices, distinct};
  switch (combine) {
    case Combine::add:
      if (b.needs(1)) b.give(1, gathered(b.gradient(), places));
      if (b.needs(0)) b.give(0, std::move(b.gradient()));
      break;
    case Combine::replace: derive_replace(b, places); break;
    case Combine::multiply: derive_product(b, places, layout); break;
    default: derive_extreme(b, places);
  }
}

/// x, indices... -> y
struct Gather : kernel::Gather {
  std::string_view name;
  Layout layout;
  bool distinct;

  [[nodiscard]] Layout infer(Inputs in) const {
    require_entries(addressing, in[0].shape, in, 1);
    return layout;
  }
  [[nodiscard]] kernel::Gather kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] static Saves saves(int /*input*/) { return all_from(1); }
  void derive(Backward& b) const {
    const Vector<Tensor> indices = saved_from(b, 1);
    b.give(0, totals(b.layout_of(0), {addressing, layout.shape, indices, distinct}, b.gradient()));
  }
};

}  // namespace

Addressing along(std::string_view op, int dim, int rank) {
  return {op, replaced(all_dims(rank), dim, Addressing::indexed)};
}

Tensor wide_index(std::string_view op, const Tensor& index) {
  if (const DType dtype = impl(index, op).dtype; dtype != int32 && dtype != int64) {
    fail<DTypeError>("{}: index is {}, but must be int32 or int64; convert it with to(int64)", op,
                     dtype);
  }
  return index.to(int64);
}

Tensor gathered(Tensor x, const Places& places) {
  const Layout layout = contiguous_layout(places.grid, x.dtype());
  return gathered(std::move(x), places, layout);
}

Tensor gathered(Tensor x, const Places& places, const Layout& layout) {
  const Gather op{{places.addressing}, places.addressing.op, layout, places.distinct};
  Vector<Tensor> inputs = followed_by({std::move(x)}, places.indices);
  return std::move(dispatch(ErasedOp(op), inputs)[0]);
}

Tensor scattered(Tensor x, const Places& places, const Tensor& source, Combine combine) {
  const Layout layout = dense_like(impl(x), x.dtype());
  return scattered_in(layout, std::move(x), places, source, combine);
}

void scatter_in_place(const Tensor& x, const Places& places, const Tensor& source) {
  const Scatter op(places, Combine::replace, impl(x));
  Vector<Tensor> inputs = scatter_inputs(x, places, source);
  // `dispatch` copies any other input that overlaps `x`, but takes one laid out like it to be safe.
  for (Tensor& input : std::span(inputs).subspan(1)) {
    if (impl(input).data == impl(x).data && same_order(impl(input), impl(x))) input = input.clone();
  }
  // Autograd is told that all of `x` was overwritten by a scattered copy, which is never made.
  const Tensor as_copy = alias(impl(x));
  if (const Ref<OpNode> node = OpNode::start(ErasedOp(op), inputs, {&as_copy, 1})) {
    node->finish({&as_copy, 1});
  }
  overwrite(op.name, x, as_copy, [&] { dispatch(ErasedOp(op), inputs, {&x, 1}); });
}

}  // namespace weft
