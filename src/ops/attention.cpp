#include "weft/ops/attention.h"

#include <cmath>
#include <limits>

#include "core/random.h"
#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/creation.h"
#include "ops/result_layout.h"
#include "ops/shapes.h"
#include "ops/views.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/matmul.h"
#include "weft/ops/reduction.h"
#include "weft/ops/shape.h"
#include "weft/ops/softmax.h"

namespace weft {
namespace {

constexpr std::string_view op_name = "scaled_dot_product_attention";
constexpr double excluded = -std::numeric_limits<double>::infinity();

Tensor widened(const Tensor& x) { return x.to(compute_dtype(x.dtype())); }

/// [B, G, ...] with each group repeated, to make `heads`.
Tensor for_each_head(const Tensor& x, int64_t heads) {
  return x.size(1) == heads ? x : repeat_interleave(x, heads / x.size(1), 1);
}

/// The reverse, for a gradient.
Tensor for_each_group(const Tensor& g, int64_t groups) {
  if (g.size(1) == groups) return g;
  return sum(g.reshape({g.size(0), groups, g.size(1) / groups, g.size(2), g.size(3)}), 2);
}

/// 0 for each probability that is dropped, and the factor for each one that is kept.
Tensor dropout_factors(const kernel::Attention& op, const Tensor& probabilities) {
  const Tensor draws =
      apply(Source<kernel::Uniform>{op_name,
                                    result_layout(op_name, probabilities.shape(), float32),
                                    probabilities.device(),
                                    {op.stream, 0, 1}});
  return (draws >= op.dropout).to(probabilities.dtype()) * op.kept_factor();
}

/// Attention in plain ops, which store every probability.
struct Plain {
  Plain(const kernel::Attention& op, const Tensor& query, const Tensor& key, const Tensor& value,
        const Tensor& mask)
      : q(widened(query)),
        k(for_each_head(widened(key), q.size(1))),
        v(for_each_head(widened(value), q.size(1))) {
    Tensor scores = matmul(q * op.scale, k.transpose(2, 3));
    if (mask.defined()) {
      scores = scores + (mask.dtype() == bool_ ? where(mask, 0.0, excluded) : mask);
    }
    if (op.causal) {
      const Tensor seen =
          tril(ones({q.size(2), k.size(2)}, {.dtype = bool_, .device = q.device()}));
      scores = where(seen, std::move(scores), excluded);
    }
    const Tensor sees_nothing = all(scores == excluded, 3, {.keepdim = true});
    probabilities = where(sees_nothing, 0, softmax(where(sees_nothing, 0, scores), 3));
    if (op.dropout > 0) factors = dropout_factors(op, probabilities);
  }

  [[nodiscard]] Tensor after_dropout(Tensor x) const {
    return factors.defined() ? std::move(x) * factors : x;
  }

  Tensor q;
  Tensor k;
  Tensor v;
  Tensor probabilities;
  Tensor factors;
};

/// Dense, with heads inside positions if `model` has them so. Merging the heads is then a view.
Layout in_order_of(const Layout& model, const Shape& shape) {
  const bool heads_inside = model.strides[1] != 0 && model.strides[1] < model.strides[2];
  return ordered_layout(shape, heads_inside ? Dims{0, 2, 1, 3} : Dims{0, 1, 2, 3}, model.dtype);
}

Tensor with_contiguous_rows(Tensor x) {
  return impl(x).strides[3] == 1 ? std::move(x) : x.contiguous();
}

/// q, k, v, [mask] -> y, totals
struct Attention : kernel::Attention {
  static constexpr std::string_view name = op_name;

  [[nodiscard]] static std::array<Layout, 2> infer(Inputs in) {
    const Layout& q = in[0];
    return {in_order_of(q, replaced(q.shape, 3, in[2].shape[3])),
            contiguous_layout(without(q.shape, 3), compute_dtype(q.dtype))};
  }
  [[nodiscard]] kernel::Attention kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] static Saves saves(int /*input*/) { return {.inputs = 0b1111, .outputs = 0b10}; }
  void derive(Backward& b) const {
    if (is_grad_enabled() || b.needs(3)) return derive_in_plain_ops(b);
    const std::array inputs{with_contiguous_rows(b.gradient()),
                            b.input(0),
                            b.input(1),
                            b.input(2),
                            b.output(1),
                            b.input(3)};
    std::array<Tensor, 3> gradients;
    for (int i = 0; i < 3; ++i) {
      const View& input = impl(inputs[i + 1]);
      gradients[i] = allocate(in_order_of(input, input.shape), input.device);
    }
    launch(kernel::AttentionBackward{*this}, inputs[0].device(), inputs, gradients);
    for (int i = 0; i < 3; ++i) {
      if (b.needs(i)) b.give(i, std::move(gradients[i]));
    }
  }

  void derive_in_plain_ops(Backward& b) const {
    const Plain plain(*this, b.input(0), b.input(1), b.input(2), b.input(3));
    const Tensor& p = plain.probabilities;
    const int64_t groups = b.input(1).size(1);
    const Tensor g = widened(b.gradient());
    const Tensor pulls = plain.after_dropout(matmul(g, plain.v.transpose(2, 3)));
    const Tensor slopes = p * (pulls - sum(p * pulls, 3, {.keepdim = true}));
    if (b.needs(0)) b.give(0, matmul(slopes, plain.k) * scale);
    if (b.needs(1))
      b.give(1, for_each_group(matmul(slopes.transpose(2, 3), plain.q), groups) * scale);
    if (b.needs(2))
      b.give(2, for_each_group(matmul(plain.after_dropout(p).transpose(2, 3), g), groups));
    if (b.needs(3)) b.give(3, slopes);
  }
};

void check(const TensorImpl& q, const TensorImpl& k, const TensorImpl& v,
           const AttentionOptions& options) {
  const int least_rank = options.enable_gqa ? 3 : 2;
  if (std::min({q.rank(), k.rank(), v.rank()}) < least_rank || q.shape.back() != k.shape.back() ||
      k.shape[k.rank() - 2] != v.shape[v.rank() - 2]) {
    fail<ShapeError>(
        "{0}: got query {1}, key {2} and value {3}, but needs [..., {4}L, E], [..., {5}S, E] and "
        "[..., {5}S, F]",
        op_name, q.shape, k.shape, v.shape, options.enable_gqa ? "H, " : "",
        options.enable_gqa ? "G, " : "");
  }
  require_floating(op_name, "query", q.dtype);
  require_same_dtype(op_name, "query", q.dtype, "key", k.dtype);
  require_same_dtype(op_name, "query", q.dtype, "value", v.dtype);
  require_same_device(op_name, q.device, k.device);
  require_same_device(op_name, q.device, v.device);
  require_share(op_name, "dropout_p", options.dropout_p);
  if (!options.attn_mask.defined()) return;
  if (const DType dtype = options.attn_mask.dtype();
      dtype != bool_ && dtype != float32 && dtype != q.dtype) {
    fail<DTypeError>("{}: attn_mask is {}, but must be bool or the query's {}", op_name, dtype,
                     q.dtype);
  }
}

/// The dimensions before the last two, as the kernel's batch and heads.
class Batching {
 public:
  Batching(const Layout& q, const Layout& k, const Layout& v, bool grouped)
      : heads_(heads_of(q)), groups_(std::max(heads_of(k), heads_of(v))) {
    if (heads_ == 1 && !grouped) heads_ = groups_;
    const auto fits = [&](int64_t count) {
      return count == heads_ || count == 1 || (grouped && count > 0 && heads_ % count == 0);
    };
    if (!fits(heads_of(k)) || !fits(heads_of(v))) {
      fail<ShapeError>("{}: the {} heads of query {} cannot share those of key {} and value {}{}",
                       op_name, heads_, q.shape, k.shape, v.shape,
                       grouped ? "" : " without enable_gqa");
    }
    if (heads_of(k) != heads_of(v)) groups_ = heads_;
    outer_ =
        broadcast_shapes(op_name, broadcast_shapes(op_name, outer_of(q), outer_of(k)), outer_of(v));
    has_heads_ = std::max({q.rank(), k.rank(), v.rank()}) > 2;
  }

  [[nodiscard]] Tensor query(Tensor q) const { return folded(std::move(q), heads_); }
  [[nodiscard]] Tensor key_or_value(Tensor x) const {
    if (const int64_t own = heads_of(impl(x)); own != groups_ && own != 1) {
      x = repeat_interleave(std::move(x), groups_ / own, -3);
    }
    return folded(std::move(x), groups_);
  }

  /// It is expanded last, so that a copy on the way stays as small as the mask.
  [[nodiscard]] Tensor mask(Tensor mask, int64_t queries, int64_t keys) const {
    if (const Shape scores = unfolded(queries, keys); !broadcasts_to(mask.shape(), scores)) {
      fail<ShapeError>("{}: attn_mask {} does not broadcast to the scores, which are {}", op_name,
                       mask.shape(), scores);
    }
    while (mask.dim() < 2) mask = mask.unsqueeze(0);
    const int64_t heads = heads_of(impl(mask));
    return folded(std::move(mask), heads).expand({product(outer_), heads_, queries, keys});
  }

  [[nodiscard]] Shape unfolded(int64_t rows, int64_t columns) const {
    return has_heads_ ? followed_by(outer_, {heads_, rows, columns}) : Shape{rows, columns};
  }

 private:
  static int64_t heads_of(const Layout& x) { return x.rank() > 2 ? x.shape[x.rank() - 3] : 1; }
  static Shape outer_of(const Layout& x) { return sublist(x.shape, 0, std::max(x.rank() - 3, 0)); }

  [[nodiscard]] Tensor folded(Tensor x, int64_t heads) const {
    const int64_t rows = x.size(-2);
    const int64_t columns = x.size(-1);
    if (const Shape whole = followed_by(outer_, {heads, rows, columns}); x.shape() != whole)
      x = x.expand(whole);
    return reshaped(std::move(x), {product(outer_), heads, rows, columns});
  }

  Shape outer_;
  int64_t heads_;
  int64_t groups_;
  bool has_heads_;
};

Tensor attend(const kernel::Attention& op, Tensor q, Tensor k, Tensor v, Tensor mask) {
  if (q.numel() > 0 && v.numel() > 0) {
    return apply(Attention{op}, with_contiguous_rows(std::move(q)),
                 with_contiguous_rows(std::move(k)), with_contiguous_rows(std::move(v)),
                 std::move(mask));
  }
  const Plain plain(op, q, k, v, mask);
  return matmul(plain.after_dropout(plain.probabilities), plain.v).to(q.dtype());
}

}  // namespace

Tensor scaled_dot_product_attention(Tensor query, Tensor key, Tensor value,
                                    const AttentionOptions& options) {
  for (Tensor* input : {&query, &key, &value}) *input = autocast_down(std::move(*input));
  check(impl(query, op_name), impl(key, op_name), impl(value, op_name), options);
  const Batching batching(impl(query), impl(key), impl(value), options.enable_gqa);
  const Shape shape = batching.unfolded(query.size(-2), value.size(-1));
  result_layout(op_name, shape, query.dtype());
  const double width = static_cast<double>(std::max<int64_t>(query.size(-1), 1));

  Tensor mask = options.attn_mask;
  if (mask.defined()) {
    if (mask.dtype() != bool_) mask = mask.to(query.dtype());
    mask = batching.mask(std::move(mask), query.size(-2), key.size(-2));
  }
  const bool draws = options.dropout_p > 0 && options.dropout_p < 1;
  const kernel::Attention op{options.scale.value_or(1 / std::sqrt(width)), options.is_causal,
                             options.dropout_p, draws ? next_stream(nullptr) : RandomStream{}};
  return reshaped(
      attend(op, batching.query(std::move(query)), batching.key_or_value(std::move(key)),
             batching.key_or_value(std::move(value)), std::move(mask)),
      shape);
}

}  // namespace weft
