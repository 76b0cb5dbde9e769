#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "weft/nn/module.h"

namespace weft::nn {

/// Layers that run one after another, with keys by position: `0.weight`, `2.bias`.
///
///     nn::Sequential net{nn::Linear(784, 128), nn::ReLU(), nn::Linear(128, 10)};
///
/// To C++, `Sequential{Sequential{...}}` is a move, not a nesting. Use `append` for that.
class WEFT_API Sequential : public Layer {
 public:
  Sequential() = default;

  template <std::derived_from<Layer>... Layers>
  explicit(sizeof...(Layers) == 1) Sequential(Layers... layers) {
    (append(std::move(layers)), ...);
  }

  template <std::derived_from<Layer> Kind>
  Sequential& append(Kind layer) {
    return append(std::unique_ptr<Layer>(new Kind(std::move(layer))));
  }
  Sequential& append(std::unique_ptr<Layer> layer);

  [[nodiscard]] int64_t size() const { return static_cast<int64_t>(layers_.size()); }
  /// A negative position counts from the end.
  [[nodiscard]] Layer& operator[](int64_t position);

  Tensor forward(Tensor x) override;
  void members(Members& m) override;

 private:
  std::vector<std::unique_ptr<Layer>> layers_;
};

}  // namespace weft::nn
