#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weft/nn/module.h"

namespace weft::nn {

struct LinearOptions {
  detail::ByName _{};
  bool bias = true;
  std::optional<Device> device{};  ///< By default `default_device()`.
  std::optional<DType> dtype{};    ///< By default float32.
};

/// `linear` with its own parameters, which start uniform within `1 / sqrt(in_features)` of zero.
class WEFT_API Linear : public Layer {
 public:
  Linear(int64_t in_features, int64_t out_features, const LinearOptions& options = {});

  Tensor forward(Tensor x) override;
  void members(Members& m) override;
  [[nodiscard]] std::string extra_repr() const override;

  [[nodiscard]] int64_t in_features() const { return weight.size(1); }
  [[nodiscard]] int64_t out_features() const { return weight.size(0); }

  Tensor weight;  ///< [out_features, in_features]
  Tensor bias;    ///< [out_features], or absent.
};

}  // namespace weft::nn
