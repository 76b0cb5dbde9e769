#pragma once

#include <optional>
#include <vector>

#include "networks/language_model.h"

namespace examples {

struct LlamaConfig {
  DecoderSizes sizes;
  int64_t key_heads;
  int64_t head_width;
  /// On the CPU: the angle by which each pair of a head's features turns from token to token.
  weft::Tensor frequencies;
  bool tied;  ///< Whether the token embeddings are also the output layer.
  double eps;
  bool attention_bias;
  bool mlp_bias;
};

/// Llama (Touvron et al., 2023), with grouped queries. The keys are Hugging Face's.
class Llama : public LanguageModel {
 public:
  explicit Llama(const LlamaConfig& config);

  void members(weft::nn::Members& m) override;

 private:
  struct Block : weft::nn::Module {
    explicit Block(const LlamaConfig& config);

    weft::Tensor forward(weft::Tensor x, const weft::Tensor& cos, const weft::Tensor& sin,
                         KvCache* cache);
    void members(weft::nn::Members& m) override;

    int64_t head_width;
    weft::nn::RMSNorm attention_norm, mlp_norm;
    weft::nn::Linear query, key, value, out, gate, up, down;
  };

  weft::Tensor states(weft::Tensor tokens, std::span<KvCache> caches) override;
  weft::Tensor logits(weft::Tensor states) override;

  // Not a buffer, since `to(bfloat16)` would round it.
  weft::Tensor frequencies_;
  weft::nn::Embedding tokens_;
  std::vector<Block> blocks_;
  weft::nn::RMSNorm norm_;
  std::optional<weft::nn::Linear> head_;
};

}  // namespace examples
