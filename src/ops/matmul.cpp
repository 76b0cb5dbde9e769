#include "weft/ops/matmul.h"

#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

Shape batch_of(const Shape& shape) { return sublist(shape, 0, shape.size() - 2); }

/// A stack of matrices as one tall matrix.
Tensor stacked_rows(Tensor x) {
  const Shape& shape = impl(x).shape;
  if (shape.size() == 2) return x;
  const Shape tall{product(sublist(shape, 0, shape.size() - 1)), shape.back()};
  return reshaped(std::move(x), tall);
}

void require_addend_fits(std::string_view op, const Shape& addend, const Shape& result) {
  if (!broadcasts_to(addend, result)) {
    fail<ShapeError>("{}: cannot add {} to a product of shape {}", op, addend, result);
  }
}

/// a, b, [c] -> alpha * a b + beta * c. Its callers check the sizes, in their own terms.
struct Matmul : kernel::Matmul {
  std::string_view name;

  [[nodiscard]] Layout infer(Inputs in) const {
    const Layout& a = in[0];
    const Layout& b = in[1];
    Shape shape = broadcast_shapes(name, batch_of(a.shape), batch_of(b.shape));
    shape.push_back(a.shape[a.rank() - (transpose_a ? 1 : 2)]);
    shape.push_back(b.shape[b.rank() - (transpose_b ? 2 : 1)]);
    if (in.has(2)) require_addend_fits(name, in[2].shape, shape);
    return contiguous_layout(shape, a.dtype);
  }
  [[nodiscard]] kernel::Matmul kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] static Saves saves(int input) {
    return input < 2 ? Saves::input(1 - input) : Saves{};
  }
  void derive(Backward& back) const {
    const Tensor& g = back.gradient();
    if (back.needs(0)) {
      const Tensor b = back.input(1);
      back.give(0, transpose_a ? times(b, transpose_b, g, true) : times(g, false, b, !transpose_b));
    }
    if (back.needs(1)) {
      // One matrix that served the whole batch gets its gradient from one long product.
      const bool shared = back.layout_of(1).rank() == 2 && !transpose_a;
      const Tensor a = shared ? stacked_rows(back.input(0)) : back.input(0);
      const Tensor rows = shared ? stacked_rows(g) : g;
      back.give(
          1, transpose_b ? times(rows, true, a, transpose_a) : times(a, !transpose_a, rows, false));
    }
    if (back.needs(2)) back.give(2, beta == 1 ? g : g * beta);
  }

  [[nodiscard]] Tensor times(const Tensor& left, bool transpose_left, const Tensor& right,
                             bool transpose_right) const {
    return apply(Matmul{{transpose_left, transpose_right, alpha}, name}, left, right);
  }
};

void check_operands(std::string_view op, const Layout& a, const Layout& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    fail<ShapeError>("{}: cannot multiply {} by {}: a 0-d tensor is not a matrix; use *", op,
                     a.shape, b.shape);
  }
  if (const int64_t inner = b.shape[std::max(b.rank() - 2, 0)]; a.shape.back() != inner) {
    fail<ShapeError>("{}: cannot multiply {} by {}: inner sizes {} and {} differ", op, a.shape,
                     b.shape, a.shape.back(), inner);
  }
  require_factors(op, a.dtype, b.dtype);
}

void autocast_all_down(auto&... tensors) {
  if (thread_state.autocast) ((tensors = autocast_down(std::move(tensors))), ...);
}

/// Scales apart from the kernel, whose float64 factors cannot hold every int64.
Tensor integer_addmm(Tensor c, Tensor a, Tensor b, const AddmmOptions& options) {
  require_factor_fits("addmm", "beta", options.beta, a.dtype());
  require_factor_fits("addmm", "alpha", options.alpha, a.dtype());
  require_addend_fits("addmm", c.shape(), {a.size(0), b.size(1)});
  return apply(Matmul{{}, "addmm"}, std::move(a), std::move(b)) * options.alpha +
         std::move(c) * options.beta;
}

}  // namespace

void require_factors(std::string_view op, DType a, DType b) {
  require_same_dtype(op, "a", a, "b", b);
  if (a == bool_) fail<DTypeError>("{}: cannot sum products of bool; convert with to(int32)", op);
}

Tensor matmul(Tensor a, Tensor b) {
  autocast_all_down(a, b);
  check_operands("matmul", impl(a, "matmul"), impl(b, "matmul"));
  if (b.dim() == 1) return matmul(std::move(a), b.unsqueeze(1)).squeeze(-1);
  if (a.dim() == 1) return matmul(a.unsqueeze(0), std::move(b)).squeeze(-2);
  return apply(Matmul{{}, "matmul"}, std::move(a), std::move(b));
}

Tensor addmm(Tensor c, Tensor a, Tensor b, const AddmmOptions& options) {
  autocast_all_down(c, a, b);
  if (impl(a, "addmm").rank() != 2 || impl(b, "addmm").rank() != 2) {
    fail<ShapeError>("addmm: got {} and {}, but needs two matrices; matmul() takes batches",
                     a.shape(), b.shape());
  }
  check_operands("addmm", impl(a), impl(b));
  require_same_dtype("addmm", "c", impl(c, "addmm").dtype, "a", a.dtype());
  if (is_integer(a.dtype()))
    return integer_addmm(std::move(c), std::move(a), std::move(b), options);
  const Matmul op{{.alpha = options.alpha.to<double>(), .beta = options.beta.to<double>()},
                  "addmm"};
  return apply(op, std::move(a), std::move(b), std::move(c));
}

Tensor linear(Tensor x, Tensor weight, Tensor bias) {
  autocast_all_down(x, weight, bias);
  const Layout& input = impl(x, "linear");
  const Layout& weights = impl(weight, "linear");
  if (weights.rank() != 2) {
    fail<ShapeError>("linear: weight is {}, but must be [out, in]", weights.shape);
  }
  if (input.rank() == 0 || input.shape.back() != weights.shape[1]) {
    fail<ShapeError>("linear: x is {}, but weight {} needs its last size to be {}", input.shape,
                     weights.shape, weights.shape[1]);
  }
  require_floating("linear", "x", input.dtype);
  require_same_dtype("linear", "x", input.dtype, "weight", weights.dtype);
  if (bias.defined()) require_same_dtype("linear", "x", input.dtype, "bias", bias.dtype());

  if (input.rank() == 1)
    return linear(x.unsqueeze(0), std::move(weight), std::move(bias)).squeeze(0);
  return apply(Matmul{{.transpose_b = true}, "linear"}, std::move(x), std::move(weight),
               std::move(bias));
}

}  // namespace weft
