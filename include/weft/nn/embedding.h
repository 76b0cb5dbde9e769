#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weft/nn/module.h"

namespace weft::nn {

struct EmbeddingOptions {
  detail::ByName _{};
  std::optional<int64_t> padding_idx{};  ///< This row starts as zeros, and gets no gradient.
  std::optional<Device> device{};        ///< By default `default_device()`.
  std::optional<DType> dtype{};          ///< By default float32.
};

/// `embedding` with its own table, which starts as standard normal draws.
class WEFT_API Embedding : public Layer {
 public:
  Embedding(int64_t num_embeddings, int64_t embedding_dim, const EmbeddingOptions& options = {});

  Tensor forward(Tensor indices) override;
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  Tensor weight;  ///< [num_embeddings, embedding_dim]

 private:
  std::optional<int64_t> padding_idx_;
};

struct RotaryEmbeddingOptions {
  detail::ByName _{};
  double base = 10000;
  bool interleaved = false;
};

/// `rotary_embedding` of `x` [..., L, E]. It holds no tensors, and has no longest sequence.
class WEFT_API RotaryEmbedding : public Layer {
 public:
  explicit RotaryEmbedding(const RotaryEmbeddingOptions& options = {}) : options_(options) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

  using Layer::operator();
  /// For `x` that comes after `offset` earlier tokens.
  Tensor operator()(Tensor x, int64_t offset) const;
  /// For `positions` [L] or [N, L].
  Tensor operator()(Tensor x, const Tensor& positions) const;

 private:
  RotaryEmbeddingOptions options_;
};

}  // namespace weft::nn
