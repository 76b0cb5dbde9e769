#pragma once

#include <optional>
#include <vector>

#include "networks/language_model.h"

namespace examples {

struct Gpt2Config {
  DecoderSizes sizes;
  bool tied = true;  ///< Whether the token embeddings are also the output layer.
  double eps = 1e-5;
  weft::Approximation gelu = weft::Approximation::tanh;
};

/// GPT-2 (Radford et al., 2019), without dropout. The keys are Hugging Face's.
class Gpt2 : public LanguageModel {
 public:
  explicit Gpt2(const Gpt2Config& config);

  void members(weft::nn::Members& m) override;

 private:
  struct Block : weft::nn::Module {
    explicit Block(const Gpt2Config& config);

    weft::Tensor forward(weft::Tensor x, KvCache* cache);
    void members(weft::nn::Members& m) override;

    int64_t head_width;
    weft::Approximation approximation;
    weft::nn::LayerNorm attention_norm, mlp_norm;
    weft::nn::Linear qkv, out, up, down;
  };

  weft::Tensor states(weft::Tensor tokens, std::span<KvCache> caches) override;
  weft::Tensor logits(weft::Tensor states) override;

  weft::nn::Embedding tokens_, positions_;
  std::vector<Block> blocks_;
  weft::nn::LayerNorm norm_;
  std::optional<weft::nn::Linear> head_;
};

}  // namespace examples
