#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "weft/nn/module.h"
#include "weft/ops/interpolate.h"

// Ops without parameters, as layers for a `Sequential`.
namespace weft::nn {

/// Returns its input, in the place of a layer that is not wanted.
class WEFT_API Identity : public Layer {
 public:
  Tensor forward(Tensor x) override;
};

/// Unlike `Tensor::flatten`, it keeps the batch dimension by default.
class WEFT_API Flatten : public Layer {
 public:
  Flatten() = default;
  explicit Flatten(int64_t start_dim, int64_t end_dim = -1)
      : start_dim_(start_dim), end_dim_(end_dim) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  int64_t start_dim_ = 1;
  int64_t end_dim_ = -1;
};

struct DropoutOptions {
  detail::ByName _{};
  double p = 0.5;
};

/// `dropout` in training, and nothing in eval mode: `Dropout(0.1)` or `Dropout({.p = 0.1})`.
class WEFT_API Dropout : public Layer {
 public:
  explicit Dropout(const DropoutOptions& options = {});
  // A template only so that it loses ties: GCC 12 would read `{.p = 0.1}` as a number.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  explicit Dropout(Number p) : Dropout(DropoutOptions{.p = static_cast<double>(p)}) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  double p_;
};

/// `interpolate`, as in `Upsample({.scale_factor = 2})`.
class WEFT_API Upsample : public Layer {
 public:
  explicit Upsample(const InterpolateOptions& options) : options_(options) {}

  Tensor forward(Tensor x) override;
  [[nodiscard]] std::string extra_repr() const override;

 private:
  InterpolateOptions options_;
};

}  // namespace weft::nn
