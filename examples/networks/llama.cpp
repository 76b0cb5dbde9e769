#include "networks/llama.h"

#include <utility>

namespace examples {

using namespace weft;

Llama::Block::Block(const LlamaConfig& config)
    : head_width(config.head_width),
      attention_norm(config.sizes.width, {.eps = config.eps}),
      mlp_norm(config.sizes.width, {.eps = config.eps}),
      query(config.sizes.width, config.sizes.heads * head_width, {.bias = config.attention_bias}),
      key(config.sizes.width, config.key_heads * head_width, {.bias = config.attention_bias}),
      value(config.sizes.width, config.key_heads * head_width, {.bias = config.attention_bias}),
      out(config.sizes.heads * head_width, config.sizes.width, {.bias = config.attention_bias}),
      gate(config.sizes.width, config.sizes.mlp_width, {.bias = config.mlp_bias}),
      up(config.sizes.width, config.sizes.mlp_width, {.bias = config.mlp_bias}),
      down(config.sizes.mlp_width, config.sizes.width, {.bias = config.mlp_bias}) {}

Tensor Llama::Block::forward(Tensor x, const Tensor& cos, const Tensor& sin, KvCache* cache) {
  Tensor y = attention_norm(x);
  const Tensor queries = rotary_embedding(split_heads(query(y), head_width), cos, sin);
  const Tensor keys = rotary_embedding(split_heads(key(y), head_width), cos, sin);
  x = out(causal_attention(queries, keys, split_heads(value(y), head_width), cache)) + x;
  y = mlp_norm(x);
  return down(silu(gate(y)) * up(y)) + x;
}

void Llama::Block::members(nn::Members& m) {
  m("self_attn.q_proj", query)("self_attn.k_proj", key)("self_attn.v_proj", value);
  m("self_attn.o_proj", out)("mlp.gate_proj", gate)("mlp.up_proj", up)("mlp.down_proj", down);
  m("input_layernorm", attention_norm)("post_attention_layernorm", mlp_norm);
}

Llama::Llama(const LlamaConfig& config)
    : LanguageModel(config.sizes),
      frequencies_(config.frequencies),
      tokens_(sizes().vocabulary, sizes().width),
      norm_(sizes().width, {.eps = config.eps}) {
  for (int64_t i = 0; i < sizes().layers; ++i) blocks_.emplace_back(config);
  if (!config.tied) head_ = nn::Linear(sizes().width, sizes().vocabulary, {.bias = false});
}

Tensor Llama::states(Tensor tokens, std::span<KvCache> caches) {
  const int64_t start = caches.empty() ? 0 : caches.front().length();
  const Tensor positions = arange(start, start + tokens.size(1), {.device = Device::cpu()});
  const Tensor angles = (positions.unsqueeze(1) * frequencies_).to(tokens.device());

  Tensor x = tokens_(tokens);
  const Tensor cosines = cos(angles).to(x.dtype());
  const Tensor sines = sin(angles).to(x.dtype());
  for (size_t i = 0; i < blocks_.size(); ++i) {
    x = blocks_[i].forward(std::move(x), cosines, sines, caches.empty() ? nullptr : &caches[i]);
  }
  return x;
}

Tensor Llama::logits(Tensor states) {
  return linear(norm_(std::move(states)), head_ ? head_->weight : tokens_.weight);
}

void Llama::members(nn::Members& m) {
  m("embed_tokens", tokens_)("layers", blocks_)("norm", norm_)("lm_head", head_);
}

}  // namespace examples
