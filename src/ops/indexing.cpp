#include "weft/ops/indexing.h"

#include <algorithm>

#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/creation.h"
#include "ops/views.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

struct IndexSelect : kernel::IndexSelect {
  static constexpr std::string_view name = "index_select";

  [[nodiscard]] Layout infer(Inputs in) const {
    return contiguous_layout(replaced(in[0].shape, dim, in[1].numel()), in[0].dtype);
  }
  [[nodiscard]] kernel::IndexSelect kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] static Saves saves(int /*input*/) { return Saves::input(1); }
  void derive(Backward& b) const {
    const Tensor zero = zeros_in({{}, {}, b.gradient().dtype()}, b.gradient().device());
    b.give(0, index_add(zero.expand(b.layout_of(0).shape), dim, b.input(1), b.gradient()));
  }
};

struct IndexAdd : kernel::IndexAdd {
  static constexpr std::string_view name = "index_add";

  [[nodiscard]] Layout infer(Inputs in) const {
    const Layout& x = in[0];
    const Layout& source = in[2];
    require_same_dtype(name, "x", x.dtype, "source", source.dtype);
    if (const Shape wanted = replaced(x.shape, dim, in[1].numel()); source.shape != wanted) {
      fail<ShapeError>("index_add: source is {}, but {} indices into dimension {} of {} need {}",
                       source.shape, in[1].numel(), dim, x.shape, wanted);
    }
    return contiguous_layout(x.shape, x.dtype);
  }
  [[nodiscard]] kernel::IndexAdd kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] static Saves saves(int input) { return input == 2 ? Saves::input(1) : Saves{}; }
  void derive(Backward& b) const {
    if (b.needs(2)) b.give(2, index_select(b.gradient(), dim, b.input(1)));
    if (b.needs(0)) b.give(0, std::move(b.gradient()));
  }
};

struct OneHot {
  static constexpr std::string_view name = "one_hot";
  static constexpr bool differentiable = false;
  int64_t classes;
  DType dtype;

  [[nodiscard]] Layout infer(Inputs in) const {
    if (classes < 1) fail<ShapeError>("one_hot: num_classes is {}; use 1 or more, or -1", classes);
    return contiguous_layout(inserted(in[0].shape, in[0].rank(), classes), dtype);
  }
  [[nodiscard]] static kernel::OneHot kernel(Inputs /*in*/) { return {}; }
};

/// `index` as an int64 vector.
Tensor index_vector(std::string_view op, const Tensor& index) {
  const Layout& layout = impl(index, op);
  if (layout.dtype != int32 && layout.dtype != int64) {
    fail<DTypeError>("{}: index is {}, but must be int32 or int64; convert it with to(int64)", op,
                     layout.dtype);
  }
  if (layout.rank() > 1) {
    fail<ShapeError>("{}: index has shape {}, but must be a vector", op, layout.shape);
  }
  return reshaped(index.to(int64), layout.numel());
}

}  // namespace

Tensor index_select(Tensor x, int64_t dim, Tensor index) {
  constexpr std::string_view op = IndexSelect::name;
  const int d = wrap_dim(op, dim, impl(x, op).rank());
  index = index_vector(op, index);
  if (x.dim() == 0) return index_select(x.unsqueeze(0), 0, std::move(index)).squeeze(0);
  return apply(IndexSelect{{d}}, std::move(x), std::move(index));
}

Tensor index_add(Tensor x, int64_t dim, Tensor index, Tensor source, const AddOptions& options) {
  constexpr std::string_view op = IndexAdd::name;
  const int d = wrap_dim(op, dim, impl(x, op).rank());
  index = index_vector(op, index);
  require_factor_fits(op, "alpha", options.alpha, impl(source, op).dtype);
  if (options.alpha.to<double>() != 1) source = (source * options.alpha).to(source.dtype());
  if (x.dim() == 0 && source.dim() == 0) {
    return index_add(x.unsqueeze(0), 0, std::move(index), source.unsqueeze(0)).squeeze(0);
  }
  if (x.dim() == 0) fail<ShapeError>("index_add: x is 0-d, but source is {}", source.shape());
  return apply(IndexAdd{{d}}, std::move(x), std::move(index), std::move(source));
}

Tensor one_hot(Tensor labels, int64_t num_classes, const OneHotOptions& options) {
  if (const DType dtype = impl(labels, OneHot::name).dtype; !is_integer(dtype)) {
    fail<DTypeError>("one_hot: labels is {}, but must be integers; convert it with to(int64)",
                     dtype);
  }
  if (num_classes == -1) {
    if (labels.device().is_meta()) {
      fail<DeviceError>(
          "one_hot: a meta tensor has no values to count classes from; give num_classes");
    }
    if (labels.numel() == 0) {
      fail<ShapeError>(
          "one_hot: there are no label values to count classes from; give num_classes");
    }
    num_classes = std::clamp<int64_t>(amax(labels).item<int64_t>(), 0, INT64_MAX - 1) + 1;
  }
  return apply(OneHot{num_classes, options.dtype}, labels.to(int64));
}

Tensor one_hot(Tensor labels) { return one_hot(std::move(labels), -1); }

}  // namespace weft
