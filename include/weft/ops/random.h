#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/random.h"
#include "weft/core/tensor.h"

namespace weft {

struct RandomOptions {
  detail::ByName _{};
  Generator* generator = nullptr;  ///< Null means the one that `manual_seed` seeds.
  std::optional<DType> dtype{};    ///< By default float32, or int64 for integer draws.
  std::optional<Device> device{};
  bool requires_grad = false;
};

/// Uniform in [0, 1).
[[nodiscard]] WEFT_API Tensor rand(const Shape& shape, const RandomOptions& options = {});

/// Normal, with mean 0 and standard deviation 1.
[[nodiscard]] WEFT_API Tensor randn(const Shape& shape, const RandomOptions& options = {});

/// Integers, uniform in [low, high). `low` is 0 when left out.
[[nodiscard]] WEFT_API Tensor randint(int64_t high, const Shape& shape,
                                      const RandomOptions& options = {});
[[nodiscard]] WEFT_API Tensor randint(int64_t low, int64_t high, const Shape& shape,
                                      const RandomOptions& options = {});

/// The integers from 0 to `count - 1` in a random order.
[[nodiscard]] WEFT_API Tensor randperm(int64_t count, const RandomOptions& options = {});

}  // namespace weft
