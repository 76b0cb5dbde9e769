#include "networks/gpt2.h"

#include <utility>

namespace examples {

using namespace weft;

Gpt2::Block::Block(const Gpt2Config& config)
    : head_width(config.sizes.width / config.sizes.heads),
      approximation(config.gelu),
      attention_norm(config.sizes.width, {.eps = config.eps}),
      mlp_norm(config.sizes.width, {.eps = config.eps}),
      qkv(config.sizes.width, 3 * config.sizes.width),
      out(config.sizes.width, config.sizes.width),
      up(config.sizes.width, config.sizes.mlp_width),
      down(config.sizes.mlp_width, config.sizes.width) {}

Tensor Gpt2::Block::forward(Tensor x, KvCache* cache) {
  const std::vector<Tensor> heads = chunk(split_heads(qkv(attention_norm(x)), head_width), 3, 1);
  x = out(causal_attention(heads[0], heads[1], heads[2], cache)) + x;
  return down(gelu(up(mlp_norm(x)), {.approximate = approximation})) + x;
}

void Gpt2::Block::members(nn::Members& m) {
  m("ln_1", attention_norm)("attn.c_attn", qkv)("attn.c_proj", out);
  m("ln_2", mlp_norm)("mlp.c_fc", up)("mlp.c_proj", down);
}

Gpt2::Gpt2(const Gpt2Config& config)
    : LanguageModel(config.sizes),
      tokens_(sizes().vocabulary, sizes().width),
      positions_(sizes().context, sizes().width),
      norm_(sizes().width, {.eps = config.eps}) {
  for (int64_t i = 0; i < sizes().layers; ++i) blocks_.emplace_back(config);
  if (!config.tied) head_ = nn::Linear(sizes().width, sizes().vocabulary, {.bias = false});
}

Tensor Gpt2::states(Tensor tokens, std::span<KvCache> caches) {
  const int64_t start = caches.empty() ? 0 : caches.front().length();
  Tensor x = tokens_(tokens) + positions_.weight.narrow(0, start, tokens.size(1));
  for (size_t i = 0; i < blocks_.size(); ++i) {
    x = blocks_[i].forward(std::move(x), caches.empty() ? nullptr : &caches[i]);
  }
  return x;
}

Tensor Gpt2::logits(Tensor states) {
  return linear(norm_(std::move(states)), head_ ? head_->weight : tokens_.weight);
}

void Gpt2::members(nn::Members& m) {
  m("wte", tokens_)("wpe", positions_)("h", blocks_)("ln_f", norm_)("lm_head", head_);
}

}  // namespace examples
