#pragma once

#include <weft/core/tensor.h>

#include <cstdint>

namespace examples {

/// One layer's keys and values for the tokens so far. Its memory is taken once, at the first use.
class KvCache {
 public:
  explicit KvCache(int64_t capacity) : capacity_(capacity) {}

  [[nodiscard]] int64_t length() const { return length_; }

  /// Stores `keys` and `values` [N, heads, T, E], and turns them into views of all that it holds.
  void extend(weft::Tensor& keys, weft::Tensor& values);

 private:
  int64_t capacity_;
  int64_t length_ = 0;
  weft::Tensor keys_, values_;
};

/// From [N, T, heads * head_width] to [N, heads, T, head_width].
[[nodiscard]] weft::Tensor split_heads(weft::Tensor x, int64_t head_width);

/// Lets each token see itself, those before it, and any in `cache`, to which it is then added.
/// Several query heads may share a key. The result has its heads joined again.
[[nodiscard]] weft::Tensor causal_attention(weft::Tensor queries, weft::Tensor keys,
                                            weft::Tensor values, KvCache* cache);

}  // namespace examples
