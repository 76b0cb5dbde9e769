#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/tensor.h"

namespace weft {

struct EmbeddingOptions {
  detail::ByName _{};
  std::optional<int64_t> padding_idx{};  ///< This row of `weight` gets no gradient.
};

/// The rows [..., D] of `weight` [V, D] that the int32 or int64 `indices` [...] name.
[[nodiscard]] WEFT_API Tensor embedding(const Tensor& indices, Tensor weight,
                                        const EmbeddingOptions& options = {});

struct RotaryEmbeddingOptions {
  detail::ByName _{};
  double base = 10000;  ///< Pair `i` turns by `position * base^(-2i / E)`.
  /// Whether pair `i` is features `2i` and `2i + 1`, as in GPT-J. Otherwise it is features `i` and
  /// `i + E / 2`, as in Hugging Face's Llama.
  bool interleaved = false;
  int64_t offset = 0;  ///< Added to every position: the number of tokens before `x`.
  Tensor positions{};  ///< [L], or [N, L] for `x` [N, ..., L, E]. By default 0 to `L - 1`.
};

/// Turns each pair of features of `x` [..., L, E] by an angle that grows with its position.
[[nodiscard]] WEFT_API Tensor rotary_embedding(Tensor x,
                                               const RotaryEmbeddingOptions& options = {});

struct RotationOptions {
  detail::ByName _{};
  bool interleaved = false;
};

/// The same with angles of your own, whose `cos` and `sin` broadcast to [..., L, E / 2]. Use it
/// for scaled frequencies, or to work the angles out once for all of a model's layers.
[[nodiscard]] WEFT_API Tensor rotary_embedding(Tensor x, const Tensor& cos, const Tensor& sin,
                                               const RotationOptions& options = {});

}  // namespace weft
