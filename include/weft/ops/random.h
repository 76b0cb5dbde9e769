#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/random.h"
#include "weft/core/tensor.h"
#include "weft/ops/creation.h"

namespace weft {

// In all of these, a null generator means the default one. A `_like` op takes the shape, the memory
// order, the dtype and the device of `model`.

struct RandOptions {
  detail::ByName _{};
  Generator* generator = nullptr;
  std::optional<DType> dtype{};  ///< By default float32.
  std::optional<Device> device{};
  bool requires_grad = false;
  double low = 0;
  double high = 1;
};

/// Uniform in [low, high).
[[nodiscard]] WEFT_API Tensor rand(const Shape& shape, const RandOptions& options = {});
[[nodiscard]] WEFT_API Tensor rand_like(const Tensor& model, const RandOptions& options = {});

struct RandnOptions {
  detail::ByName _{};
  Generator* generator = nullptr;
  std::optional<DType> dtype{};  ///< By default float32.
  std::optional<Device> device{};
  bool requires_grad = false;
  double mean = 0;
  double std = 1;
};

/// Draws from a normal distribution, by default the standard one.
[[nodiscard]] WEFT_API Tensor randn(const Shape& shape, const RandnOptions& options = {});
[[nodiscard]] WEFT_API Tensor randn_like(const Tensor& model, const RandnOptions& options = {});

struct RandintOptions {
  detail::ByName _{};
  Generator* generator = nullptr;
  std::optional<DType> dtype{};  ///< By default int64.
  std::optional<Device> device{};
  bool requires_grad = false;
};

namespace detail {
WEFT_API Tensor random_integers(int64_t low, int64_t high, const Shape& shape,
                                const RandintOptions& options);
}  // namespace detail

/// Integers, uniform in [low, high). `low` is 0 when left out.
[[nodiscard]] WEFT_API Tensor randint(int64_t high, const Shape& shape,
                                      const RandintOptions& options = {});
// A template, so that the `{5}` in `randint(2, {5}, {})` is the shape and not `high`.
template <detail::Integer High>
[[nodiscard]] Tensor randint(int64_t low, High high, const Shape& shape,
                             const RandintOptions& options = {}) {
  return detail::random_integers(low, static_cast<int64_t>(high), shape, options);
}

/// Refused, since `randint(1, 7)` would read 7 as the shape. Write the shape in braces.
template <detail::Integer Low, detail::Integer High>
void randint(Low low, High high) = delete;
// `low` is a worse match here than above, so that the `{}` in `randint(1, 7, {})` is a shape.
template <detail::Integer High>
void randint(Scalar low, High high, const RandintOptions& options) = delete;

/// The integers from 0 to `count - 1` in a random order.
[[nodiscard]] WEFT_API Tensor randperm(int64_t count, const RandintOptions& options = {});

/// 1 with each of the `probabilities`, and otherwise 0. Throws unless they are in [0, 1].
[[nodiscard]] WEFT_API Tensor bernoulli(const Tensor& probabilities,
                                        const DrawOptions& options = {});

struct MultinomialOptions {
  detail::ByName _{};
  bool replacement = false;
  Generator* generator = nullptr;
};

/// `num_samples` indices into each row of `weights` [n] or [rows, n], drawn in proportion to them.
/// Throws unless the weights are finite and not negative, and enough of each row are positive.
[[nodiscard]] WEFT_API Tensor multinomial(const Tensor& weights, int64_t num_samples,
                                          const MultinomialOptions& options = {});

/// A tensor of `distribution(engine)`, drawn in row-major order, for any pair from `<random>`.
/// The dtype is that of the draws unless the options name another.
template <class Distribution, class Engine>
[[nodiscard]] Tensor rand_from(const Shape& shape, Distribution&& distribution, Engine&& engine,
                               const TensorOptions& options = {}) {
  return detail::tabulate(shape, [&] { return distribution(engine); }, options);
}

}  // namespace weft
