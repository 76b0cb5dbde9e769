#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weft/nn/linear.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct MultiheadAttentionOptions {
  detail::ByName _{};
  double dropout = 0;  ///< Of the attention weights, in training.
  bool bias = true;
  std::optional<int64_t> kdim{};  ///< The features of a key. By default `embed_dim`.
  std::optional<int64_t> vdim{};  ///< The same for a value.
  bool batch_first = false;
  std::optional<Device> device{};  ///< By default `default_device()`.
  std::optional<DType> dtype{};    ///< By default float32.
};

/// A mask is added to the scores; or is bool, and true where a key is *left out*. As in PyTorch,
/// that is the opposite of `scaled_dot_product_attention`.
struct AttendOptions {
  detail::ByName _{};
  Tensor key_padding_mask{};  ///< [N, S]
  /// Without the weights it runs the fused kernel, which is faster, in memory linear in L and S.
  bool need_weights = true;
  Tensor attn_mask{};                ///< [L, S] or [N * num_heads, L, S]
  bool average_attn_weights = true;  ///< Over the heads.
  bool is_causal = false;            ///< Query `i` sees keys 0 to `i`, with or without a mask.
};

/// `auto [output, weights] = attention(x, x, x);`
struct AttentionResult {
  Tensor output;   ///< In the shape of the query.
  Tensor weights;  ///< [N, L, S], or [N, num_heads, L, S], or absent.
};

/// Projects queries, keys and values, attends in `num_heads` heads, and projects the result.
class WEFT_API MultiheadAttention : public Module {
 public:
  MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                     const MultiheadAttentionOptions& options = {});

  /// For `query` [L, N, embed_dim], `key` [S, N, kdim] and `value` [S, N, vdim]. With `batch_first`
  /// N comes first, and it may be left out. A query with every key masked attends to nothing.
  AttentionResult operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                             const AttendOptions& options = {});

  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  /// [3 * embed_dim, embed_dim], for queries, keys and values. If `kdim` or `vdim` differs from
  /// `embed_dim` it is absent, and the next three take its place.
  Tensor in_proj_weight;
  Tensor q_proj_weight;
  Tensor k_proj_weight;
  Tensor v_proj_weight;
  Tensor in_proj_bias;  ///< [3 * embed_dim], or absent.
  Linear out_proj;

 private:
  int64_t embed_dim_;
  int64_t num_heads_;
  MultiheadAttentionOptions options_;
};

}  // namespace weft::nn
