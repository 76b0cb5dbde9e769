#include "weft/nn/embedding.h"

#include "nn/construction.h"
#include "weft/ops/embedding.h"

namespace weft::nn {

Embedding::Embedding(int64_t num_embeddings, int64_t embedding_dim, const EmbeddingOptions& options)
    : padding_idx_(options.padding_idx) {
  require_size("Embedding", "num_embeddings", num_embeddings);
  require_size("Embedding", "embedding_dim", embedding_dim);
  if (padding_idx_ && (*padding_idx_ < -num_embeddings || *padding_idx_ >= num_embeddings)) {
    fail<IndexError>("Embedding: padding_idx {} is out of range for {} entries", *padding_idx_,
                     num_embeddings);
  }
  weight = empty({num_embeddings, embedding_dim}, placement("Embedding", options));
  weight.normal_();
  if (padding_idx_) weight[*padding_idx_].zero_();
  weight.requires_grad_();
}

Tensor Embedding::forward(Tensor indices) {
  return embedding(indices, weight, {.padding_idx = padding_idx_});
}

void Embedding::members(Members& m) { m("weight", weight); }

std::string Embedding::extra_repr() const {
  return text("{}, {}{}", weight.size(0), weight.size(1),
              padding_idx_ ? text(", padding_idx={}", *padding_idx_) : "");
}

Tensor RotaryEmbedding::forward(Tensor x) { return (*this)(std::move(x), 0); }

std::string RotaryEmbedding::extra_repr() const {
  return text("base={}, interleaved={}", options_.base, options_.interleaved);
}

Tensor RotaryEmbedding::operator()(Tensor x, int64_t offset) const {
  return rotary_embedding(
      std::move(x), {.base = options_.base, .interleaved = options_.interleaved, .offset = offset});
}

Tensor RotaryEmbedding::operator()(Tensor x, const Tensor& positions) const {
  return rotary_embedding(
      std::move(x),
      {.base = options_.base, .interleaved = options_.interleaved, .positions = positions});
}

}  // namespace weft::nn
