#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "networks/attention.h"

namespace examples {

/// The sizes that any transformer decoder has.
struct DecoderSizes {
  int64_t vocabulary;
  int64_t context;  ///< The most tokens that it can look at.
  int64_t layers;
  int64_t width;
  int64_t heads;
  int64_t mlp_width = 4 * width;
};

/// A network that guesses each token from those before it.
class LanguageModel : public weft::nn::Layer {
 public:
  using Caches = std::vector<KvCache>;

  /// From tokens [N, T] to logits [N, T, vocabulary].
  weft::Tensor forward(weft::Tensor tokens) final { return logits(states(std::move(tokens), {})); }

  /// Room to remember `capacity` tokens of each sequence.
  [[nodiscard]] Caches make_caches(int64_t capacity) const {
    return {static_cast<size_t>(sizes_.layers), KvCache(capacity)};
  }

  /// Adds `tokens` [N, T] to those in `caches`, and gives the logits [N, vocabulary] of the next.
  weft::Tensor next_logits(weft::Tensor tokens, Caches& caches) {
    return logits(states(std::move(tokens), caches)[{weft::Slice(), -1}]);
  }

  [[nodiscard]] const DecoderSizes& sizes() const { return sizes_; }

 protected:
  explicit LanguageModel(const DecoderSizes& sizes) : sizes_(sizes) {}

  /// What the last block makes of each token. There is a cache for each block, or there are none.
  virtual weft::Tensor states(weft::Tensor tokens, std::span<KvCache> caches) = 0;
  virtual weft::Tensor logits(weft::Tensor states) = 0;

 private:
  DecoderSizes sizes_;
};

}  // namespace examples
