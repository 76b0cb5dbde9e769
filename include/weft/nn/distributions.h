#pragma once

#include <concepts>
#include <utility>

#include "weft/core/random.h"
#include "weft/core/tensor.h"

// Batches of probability distributions. A sample has `sample_shape` and then the batch's shape.
// Checking the parameters reads them, which waits for a GPU; `validate_args = false` skips that.
namespace weft::distributions {

/// Give either `probs` or `logits`, as [..., classes]. Neither has to be normalised.
struct CategoricalOptions {
  detail::ByName _{};
  Tensor probs{};
  Tensor logits{};  ///< Minus infinity rules a class out.
  bool validate_args = true;
};

/// A choice of one class: `Categorical(probs)` or `Categorical({.logits = scores})`.
class WEFT_API Categorical {
 public:
  explicit Categorical(const CategoricalOptions& options);
  // A template only so that it loses ties: GCC 12 would read `{.logits = x}` as a tensor.
  template <std::same_as<Tensor> Probs>
  explicit Categorical(Probs probs) : Categorical(CategoricalOptions{.probs = std::move(probs)}) {}

  /// Both are normalised.
  [[nodiscard]] const Tensor& probs() const { return probs_; }
  [[nodiscard]] const Tensor& logits() const { return logits_; }

  /// int64 classes.
  [[nodiscard]] Tensor sample(const Shape& sample_shape = {},
                              const DrawOptions& options = {}) const;
  /// `value` holds int32 or int64 classes, and broadcasts with the batch.
  [[nodiscard]] Tensor log_prob(const Tensor& value) const;
  [[nodiscard]] Tensor entropy() const;

 private:
  Tensor probs_;
  Tensor logits_;
};

struct NormalOptions {
  detail::ByName _{};
  bool validate_args = true;
};

/// A normal distribution. Its mean `loc` and its standard deviation `scale` are tensors or numbers,
/// and broadcast.
class WEFT_API Normal {
 public:
  Normal(Operand loc, Operand scale, const NormalOptions& options = {});

  /// Both have the batch's shape.
  [[nodiscard]] const Tensor& loc() const { return loc_; }
  [[nodiscard]] const Tensor& scale() const { return scale_; }

  [[nodiscard]] Tensor sample(const Shape& sample_shape = {},
                              const DrawOptions& options = {}) const;
  /// A sample that gradients pass through, to `loc` and `scale`.
  [[nodiscard]] Tensor rsample(const Shape& sample_shape = {},
                               const DrawOptions& options = {}) const;
  [[nodiscard]] Tensor log_prob(const Tensor& value) const;
  [[nodiscard]] Tensor entropy() const;

 private:
  Tensor loc_;
  Tensor scale_;
};

/// The Kullback-Leibler divergence of `p` from `q`, for each of their batches, which broadcast.
[[nodiscard]] WEFT_API Tensor kl_divergence(const Categorical& p, const Categorical& q);
[[nodiscard]] WEFT_API Tensor kl_divergence(const Normal& p, const Normal& q);

}  // namespace weft::distributions
