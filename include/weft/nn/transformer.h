#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/nn/attention.h"
#include "weft/nn/linear.h"
#include "weft/nn/module.h"
#include "weft/nn/normalization.h"
#include "weft/nn/stateless.h"

// These take and give `x` [L, N, d_model], or with `batch_first` [N, L, d_model]. N may be left
// out. Masks are those of `MultiheadAttention`: true leaves a key out.
namespace weft::nn {

enum class Activation : uint8_t { relu, gelu };

struct TransformerEncoderLayerOptions {
  detail::ByName _{};
  int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  Activation activation = Activation::relu;
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  bool norm_first = false;  ///< Normalises the input of each block, instead of the sum after it.
  bool bias = true;
  std::optional<Device> device{};  ///< By default `default_device()`.
  std::optional<DType> dtype{};    ///< By default float32.
};

/// The options of one call.
struct EncodeLayerOptions {
  detail::ByName _{};
  Tensor src_mask{};              ///< [L, L] or [N * nhead, L, L]
  Tensor src_key_padding_mask{};  ///< [N, L]
  bool is_causal = false;         ///< It needs no `src_mask`.
};

/// Self-attention and then a two-layer perceptron, each added to its own input.
class WEFT_API TransformerEncoderLayer : public Layer {
 public:
  TransformerEncoderLayer(int64_t d_model, int64_t nhead,
                          const TransformerEncoderLayerOptions& options = {});

  using Layer::operator();
  Tensor operator()(Tensor x, const EncodeLayerOptions& options);

  Tensor forward(Tensor x) override;
  void members(Members& m) override;

  MultiheadAttention self_attn;
  Linear linear1;
  Dropout dropout;
  Linear linear2;
  LayerNorm norm1;
  LayerNorm norm2;
  Dropout dropout1;
  Dropout dropout2;

 private:
  friend class TransformerEncoder;

  int64_t nhead_;
  TransformerEncoderLayerOptions options_;
};

struct TransformerEncoderOptions {
  detail::ByName _{};
  std::optional<LayerNorm> norm{};  ///< Applied after the last layer.
};

/// The options of one call.
struct EncodeOptions {
  detail::ByName _{};
  Tensor mask{};
  Tensor src_key_padding_mask{};
  bool is_causal = false;
};

/// `num_layers` encoder layers, one after another.
class WEFT_API TransformerEncoder : public Layer {
 public:
  /// As in PyTorch, the layers start as copies of `encoder_layer`, weights and all.
  TransformerEncoder(const TransformerEncoderLayer& encoder_layer, int64_t num_layers,
                     TransformerEncoderOptions options = {});

  using Layer::operator();
  Tensor operator()(Tensor x, const EncodeOptions& options);

  Tensor forward(Tensor x) override;
  void members(Members& m) override;

  std::vector<TransformerEncoderLayer> layers;
  std::optional<LayerNorm> norm;
};

}  // namespace weft::nn
