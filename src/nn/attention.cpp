#include "weft/nn/attention.h"

#include <array>
#include <cmath>
#include <limits>

#include "core/tensor_impl.h"
#include "nn/construction.h"
#include "ops/checks.h"
#include "ops/joining.h"
#include "weft/nn/init.h"
#include "weft/ops/attention.h"
#include "weft/ops/dropout.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/matmul.h"
#include "weft/ops/reduction.h"
#include "weft/ops/softmax.h"

namespace weft::nn {
namespace {

constexpr std::string_view name = "MultiheadAttention";
constexpr double excluded = -std::numeric_limits<double>::infinity();

/// For queries, keys and values.
using Three = std::array<Tensor, 3>;

Three thirds(const Tensor& x, int dim) {
  Three parts;
  if (x.defined()) cut_evenly(name, x, dim, parts);
  return parts;
}

Linear output_projection(int64_t embed_dim, int64_t num_heads,
                         const MultiheadAttentionOptions& options) {
  require_size(name, "embed_dim", embed_dim, 1);
  require_size(name, "kdim", options.kdim.value_or(1), 1);
  require_size(name, "vdim", options.vdim.value_or(1), 1);
  if (num_heads < 1 || embed_dim % num_heads != 0) {
    fail<ShapeError>("{}: an embed_dim of {} does not divide into {} heads", name, embed_dim,
                     num_heads);
  }
  require_share(name, "dropout", options.dropout);
  const TensorOptions where = placement(name, options);
  return {
      embed_dim, embed_dim, {.bias = options.bias, .device = where.device, .dtype = where.dtype}};
}

/// The sizes of one call, and the way between its tensors and the kernel's [N, heads, L, size].
struct Heads {
  [[nodiscard]] Tensor split(Tensor x) const {
    if (!batched) x = x.unsqueeze(0);
    x = x.reshape({x.size(0), x.size(1), count, x.size(2) / count});
    return length_first ? x.permute({1, 2, 0, 3}) : x.transpose(1, 2);
  }

  [[nodiscard]] Tensor merged(const Tensor& y) const {
    const Tensor x = (length_first ? y.permute({2, 0, 1, 3}) : y.transpose(1, 2)).flatten(2);
    return batched ? x : x.squeeze(0);
  }

  bool batched;
  bool length_first;
  int64_t count;
  int64_t batch;
  int64_t queries;
  int64_t keys;
};

Heads heads_for(const Shape& query, const Shape& key, const Shape& value, const Shape& widths,
                int64_t count, bool batch_first) {
  const bool batched = query.size() == 3;
  const int length = batched && batch_first ? 1 : 0;
  if (batched || query.size() == 2) {
    const auto expected = [&](int64_t entries, int64_t width) {
      return replaced(replaced(query, length, entries), query.size() - 1, width);
    };
    const int64_t keys = key.size() == query.size() ? key[length] : 0;
    if (query.back() == widths[0] && key == expected(keys, widths[1]) &&
        value == expected(keys, widths[2])) {
      return {batched,       batched && !batch_first,
              count,         batched ? query[1 - length] : 1,
              query[length], keys};
    }
  }
  const std::string_view of_keys = batch_first ? "N, S" : "S, N";
  fail<ShapeError>(
      "{}: got query {}, key {} and value {}, but needs [{}, {}], [{}, {}] and [{}, {}]", name,
      query, key, value, batch_first ? "N, L" : "L, N", widths[0], of_keys, widths[1], of_keys,
      widths[2]);
}

/// Every mask as one that is added to the scores [N, heads, L, S]; absent if there is none.
Tensor merged_masks(const AttendOptions& options, const Heads& heads, const Tensor& q) {
  const TensorOptions like_q{.dtype = q.dtype(), .device = q.device()};
  Tensor total;
  const auto include = [&](std::string_view role, Tensor mask) {
    if (mask.dtype() != bool_ && !is_floating_point(mask.dtype())) {
      fail<DTypeError>(
          "{}: {} is {}, but must be floating point, or bool and true for a key to "
          "leave out",
          name, role, mask.dtype());
    }
    mask = mask.dtype() == bool_ ? where(mask, excluded, zeros({}, like_q)) : mask.to(q.dtype());
    total = total.defined() ? total + mask : mask;
  };
  const Shape square{heads.queries, heads.keys};
  if (const Tensor& mask = options.attn_mask; mask.defined()) {
    const Shape stacked = inserted(square, 0, heads.batch * heads.count);
    if (mask.shape() != square && mask.shape() != stacked) {
      fail<ShapeError>("{}: attn_mask is {}, but must be {} or {}", name, mask.shape(), square,
                       stacked);
    }
    include("attn_mask", mask.dim() == 2
                             ? mask
                             : mask.reshape({heads.batch, heads.count, square[0], square[1]}));
  }
  // The fused kernel applies the causal rule itself, with no square mask.
  if (options.is_causal && options.need_weights)
    include("is_causal", triu(full(square, excluded, like_q), {.diagonal = 1}));
  if (const Tensor& mask = options.key_padding_mask; mask.defined()) {
    if (const Shape shape = heads.batched ? Shape{heads.batch, heads.keys} : Shape{heads.keys};
        mask.shape() != shape) {
      fail<ShapeError>("{}: key_padding_mask is {}, but must be {}", name, mask.shape(), shape);
    }
    include("key_padding_mask", mask.reshape({heads.batch, 1, 1, heads.keys}));
  }
  return total;
}

Tensor attention_weights(const Tensor& q, const Tensor& k, const Tensor& mask) {
  Tensor scores = matmul(q / std::sqrt(static_cast<double>(q.size(3))), k.transpose(2, 3));
  if (!mask.defined()) return softmax(std::move(scores), 3);
  // Softmax would give such a row NaN, and its gradient would spread that to every key.
  const Tensor sees_nothing = all(mask == excluded, -1, {.keepdim = true});
  return where(sees_nothing, 0, softmax(std::move(scores) + where(sees_nothing, 0, mask), 3));
}

}  // namespace

MultiheadAttention::MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                                       const MultiheadAttentionOptions& options)
    : out_proj(output_projection(embed_dim, num_heads, options)),
      embed_dim_(embed_dim),
      num_heads_(num_heads),
      options_(options) {
  const auto projection = [&](int64_t rows, int64_t columns) {
    return init::xavier_uniform_(empty({rows, columns}, placement(name, options))).requires_grad_();
  };
  const int64_t kdim = options.kdim.value_or(embed_dim);
  const int64_t vdim = options.vdim.value_or(embed_dim);
  if (kdim == embed_dim && vdim == embed_dim) {
    in_proj_weight = projection(3 * embed_dim, embed_dim);
  } else {
    q_proj_weight = projection(embed_dim, embed_dim);
    k_proj_weight = projection(embed_dim, kdim);
    v_proj_weight = projection(embed_dim, vdim);
  }
  if (options.bias) {
    in_proj_bias = zeros(3 * embed_dim, placement(name, options)).requires_grad_();
    init::zeros_(out_proj.bias);
  }
}

AttentionResult MultiheadAttention::operator()(const Tensor& query, const Tensor& key,
                                               const Tensor& value, const AttendOptions& options) {
  const Heads heads = heads_for(
      impl(query, name).shape, impl(key, name).shape, impl(value, name).shape,
      {embed_dim_, options_.kdim.value_or(embed_dim_), options_.vdim.value_or(embed_dim_)},
      num_heads_, options_.batch_first);
  Three projected{query, key, value};
  if (is_same(query, key) && is_same(key, value)) {
    projected =
        thirds(linear(query, in_proj_weight, in_proj_bias), static_cast<int>(query.dim()) - 1);
  } else {
    const Three weights = in_proj_weight.defined()
                              ? thirds(in_proj_weight, 0)
                              : Three{q_proj_weight, k_proj_weight, v_proj_weight};
    const Three biases = thirds(in_proj_bias, 0);
    for (size_t i = 0; i < 3; ++i) projected[i] = linear(projected[i], weights[i], biases[i]);
  }
  for (Tensor& part : projected) part = heads.split(std::move(part));
  const auto& [q, k, v] = projected;

  const double dropout_p = is_training() ? options_.dropout : 0;
  const Tensor mask = merged_masks(options, heads, q);
  if (!options.need_weights) {
    const Tensor y = scaled_dot_product_attention(
        q, k, v, {.attn_mask = mask, .dropout_p = dropout_p, .is_causal = options.is_causal});
    return {out_proj(heads.merged(y)), {}};
  }
  Tensor weights = dropout(attention_weights(q, k, mask), {.p = dropout_p});
  Tensor output = out_proj(heads.merged(matmul(weights, v)));
  if (options.average_attn_weights) weights = mean(std::move(weights), 1);
  return {std::move(output), heads.batched ? weights : weights.squeeze(0)};
}

void MultiheadAttention::members(Members& m) {
  m("in_proj_weight", in_proj_weight);
  m("q_proj_weight", q_proj_weight)("k_proj_weight", k_proj_weight)("v_proj_weight", v_proj_weight);
  m("in_proj_bias", in_proj_bias)("out_proj", out_proj);
}

std::string MultiheadAttention::extra_repr() const {
  return text("embed_dim={}, num_heads={}, dropout={}, batch_first={}", embed_dim_, num_heads_,
              options_.dropout, options_.batch_first);
}

}  // namespace weft::nn
