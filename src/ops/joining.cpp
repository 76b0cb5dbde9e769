// Joining tensors and cutting them into pieces, each of which is the other's derivative.

#include "ops/joining.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/creation.h"
#include "ops/views.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

/// A view that leaves its history to the `Cut` that it comes from.
struct Piece {
  static constexpr bool differentiable = false;
  std::string_view name;
  Alias place;

  [[nodiscard]] Alias infer(Inputs /*in*/) const { return place; }
};

/// One node for all the pieces of a tensor. With a node each, every piece's gradient would be as
/// large as the whole.
class Cut final : public Node {
 public:
  static void record(std::string_view op, const Tensor& x, int dim,
                     std::span<const Tensor> pieces) {
    Edge whole = is_grad_enabled() ? edge_of(x) : Edge{};
    if (!whole.target || pieces.empty()) return;
    const Ref node(new Cut(op, dim, pieces[0].dim() < x.dim(), memory_order(impl(x))));
    node->inputs.push_back(std::move(whole));
    node->outputs.reserve(pieces.size());
    for (const Tensor& piece : pieces) {
      TensorImpl& inside = impl(piece);
      inside.history = {Ref<History>::share(*node), static_cast<int>(node->outputs.size())};
      inside.requires_grad = true;
      node->outputs.push_back({inside, inside.device});
    }
  }

  [[nodiscard]] std::string_view name() const override { return op_; }

  void backward(const Step& step) override {
    const Tensor zero = zeros_in({{}, {}, outputs[0].dtype}, outputs[0].device);
    std::vector<Tensor> parts;
    parts.reserve(outputs.size());
    for (Tensor& g : step.output_gradients) {
      parts.push_back(g.defined() ? std::move(g) : zero.expand(outputs[parts.size()].shape));
    }
    step.input_gradients[0] =
        drops_dim_ ? stack(std::move(parts), dim_) : joined("cat", parts, dim_, order_);
  }

 private:
  Cut(std::string_view op, int dim, bool drops_dim, const Dims& order)
      : op_(op), dim_(dim), drops_dim_(drops_dim), order_(order) {
    take_next_sequence();
  }

  std::string_view op_;
  int dim_;
  bool drops_dim_;
  /// Of the whole in memory. A gradient in that order goes back through its views with no copy.
  Dims order_;
};

std::vector<Tensor> cut(std::string_view op, const Tensor& x, int dim,
                        std::span<const int64_t> sizes) {
  Piece piece{op, {impl(x)}};
  std::vector<Tensor> pieces;
  pieces.reserve(sizes.size());
  for (const int64_t size : sizes) {
    piece.place.layout.shape[dim] = size;
    pieces.push_back(apply(piece, x));
    piece.place.offset += size * impl(x).strides[dim];
  }
  Cut::record(op, x, dim, pieces);
  return pieces;
}

int dim_to_cut(std::string_view op, const Tensor& x, int64_t dim) {
  if (impl(x, op).rank() == 0) fail<ShapeError>("{}: a 0-d tensor has no dimension to cut", op);
  return wrap_dim(op, dim, impl(x).rank());
}

/// A count of pieces. An empty or an expanded tensor can have more than memory holds handles for.
size_t countable(std::string_view op, int64_t pieces) {
  if (pieces > INT32_MAX) fail<ShapeError>("{}: {} pieces are too many; cut fewer", op, pieces);
  return static_cast<size_t>(pieces);
}

/// `count` sizes that add up to `total`, of which only the last may be less than `size`.
std::vector<int64_t> equal_sizes(int64_t total, int64_t size, size_t count) {
  std::vector<int64_t> sizes(count, size);
  sizes.back() = total - size * (std::ssize(sizes) - 1);
  return sizes;
}

struct Cat {
  std::string_view name;
  int dim;
  Layout layout;
  Vector<int64_t> sizes;

  [[nodiscard]] Layout infer(Inputs /*in*/) const { return layout; }
  [[nodiscard]] kernel::Cat kernel(Inputs /*in*/) const { return {dim}; }
  void derive(Backward& b) const {
    std::vector<Tensor> pieces = cut(name, b.gradient(), dim, sizes);
    for (int i = 0; i < b.input_count(); ++i) {
      if (b.needs(i)) b.give(i, std::move(pieces[i]));
    }
  }
};

/// Whether the strides that say anything fall from each dimension in `order` to the next.
bool is_ordered(const Layout& x, const Dims& order) {
  int64_t previous = INT64_MAX;
  for (const int64_t d : order) {
    if (x.shape[d] <= 1 || x.strides[d] == 0) continue;
    if (x.strides[d] > previous) return false;
    previous = x.strides[d];
  }
  return true;
}

bool all_ordered(std::span<const Tensor> parts, const Dims& order) {
  return std::ranges::all_of(parts, [&](const Tensor& x) { return is_ordered(impl(x), order); });
}

}  // namespace

Layout assembled_layout(const Shape& shape, DType dtype, std::span<const Tensor> parts) {
  // A part with one channel is in both orders, and leaves the choice to the others.
  const bool channels_last =
      shape.size() == 4 && all_ordered(parts, {0, 2, 3, 1}) && !all_ordered(parts, {0, 1, 2, 3});
  return channels_last ? channels_last_layout(shape, dtype) : contiguous_layout(shape, dtype);
}

Tensor joined(std::string_view op, std::span<Tensor> tensors, int dim, const Dims& order) {
  Cat join{op, dim, {}, {}};
  DType dtype = tensors[0].dtype();
  Shape shape = replaced(tensors[0].shape(), dim, 0);
  join.sizes.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    dtype = promote_types(dtype, tensor.dtype());
    join.sizes.push_back(impl(tensor).shape[dim]);
    if (__builtin_add_overflow(shape[dim], join.sizes.back(), &shape[dim])) {
      fail<ShapeError>("{}: the result has more elements than memory can address", op);
    }
  }
  join.layout = !order.empty() && all_ordered(tensors, order)
                    ? ordered_layout(shape, order, dtype)
                    : assembled_layout(shape, dtype, tensors);
  return std::move(dispatch(ErasedOp(join), tensors)[0]);
}

void cut_evenly(std::string_view op, const Tensor& x, int dim, std::span<Tensor> pieces) {
  Piece piece{op, {impl(x)}};
  const int64_t size = piece.place.layout.shape[dim] /= std::ssize(pieces);
  for (Tensor& entry : pieces) {
    entry = apply(piece, x);
    piece.place.offset += size * impl(x).strides[dim];
  }
  Cut::record(op, x, dim, pieces);
}

Tensor cat(std::vector<Tensor> tensors, int64_t dim) {
  if (tensors.empty()) fail<ShapeError>("cat: got no tensors; give it at least one");
  // As in PyTorch, an empty vector goes with any shape, so that it can start a growing result.
  const auto is_blank = [](const Tensor& x) { return impl(x, "cat").shape == Shape{0}; };
  const auto model = std::ranges::find_if_not(tensors, is_blank);
  if (model == tensors.end()) return joined("cat", tensors, 0);

  const Shape shape = model->shape();
  if (shape.empty()) fail<ShapeError>("cat: 0-d tensors have no dimension to join; use stack()");
  const int d = wrap_dim("cat", dim, shape.size());
  const Shape common = replaced(shape, d, 0);
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (is_blank(tensors[i])) tensors[i] = reshaped(tensors[i], common);
    const Shape& own = impl(tensors[i]).shape;
    if (own.size() != shape.size() || replaced(own, d, 0) != common) {
      fail<ShapeError>("cat: tensor {} is {}, but must match {} outside dimension {}", i, own,
                       shape, d);
    }
  }
  return joined("cat", tensors, d);
}

Tensor stack(std::vector<Tensor> tensors, int64_t dim) {
  if (tensors.empty()) fail<ShapeError>("stack: got no tensors; give it at least one");
  const Shape shape = impl(tensors[0], "stack").shape;
  const int d = wrap_dim("stack", dim, shape.size() + 1);
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (const Shape& own = impl(tensors[i], "stack").shape; own != shape) {
      fail<ShapeError>("stack: tensor {} is {}, but the first is {}", i, own, shape);
    }
    tensors[i] = tensors[i].unsqueeze(d);
  }
  return joined("stack", tensors, d);
}

std::vector<Tensor> split(Tensor x, int64_t size, int64_t dim) {
  const int d = dim_to_cut("split", x, dim);
  const int64_t total = x.size(d);
  if (size < (total == 0 ? 0 : 1)) fail<ShapeError>("split: size is {}; use 1 or more", size);
  const int64_t count = total == 0 ? 1 : ceil_div(total, size);
  return cut("split", x, d, equal_sizes(total, size, countable("split", count)));
}

std::vector<Tensor> split(Tensor x, const std::vector<int64_t>& sizes, int64_t dim) {
  const int d = dim_to_cut("split", x, dim);
  int64_t left = x.size(d);
  for (const int64_t size : sizes) {
    if (size < 0) fail<ShapeError>("split: a size is {}; use 0 or more", size);
    if (left >= 0) left -= size;
  }
  if (left != 0) {
    fail<ShapeError>("split: the sizes add up to {} than the {} entries in dimension {} of {}",
                     left < 0 ? "more" : "less", x.size(d), d, x.shape());
  }
  return cut("split", x, d, sizes);
}

std::vector<Tensor> chunk(Tensor x, int64_t chunks, int64_t dim) {
  const int d = dim_to_cut("chunk", x, dim);
  if (chunks < 1) fail<ShapeError>("chunk: chunks is {}; use 1 or more", chunks);
  const int64_t total = x.size(d);
  const int64_t size = ceil_div(total, chunks);
  const int64_t count = total == 0 ? chunks : ceil_div(total, size);
  return cut("chunk", x, d, equal_sizes(total, size, countable("chunk", count)));
}

std::vector<Tensor> unbind(Tensor x, int64_t dim) {
  const int d = dim_to_cut("unbind", x, dim);
  const Layout& layout = impl(x);
  Piece piece{"unbind", {{without(layout.shape, d), without(layout.strides, d), layout.dtype}}};
  std::vector<Tensor> pieces(countable("unbind", layout.shape[d]));
  for (Tensor& entry : pieces) {
    entry = apply(piece, x);
    piece.place.offset += layout.strides[d];
  }
  Cut::record("unbind", x, d, pieces);
  return pieces;
}

}  // namespace weft
