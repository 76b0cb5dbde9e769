#pragma once

#include <memory>
#include <span>
#include <typeinfo>

#include "weft/nn/module.h"

namespace weft::nn {

/// Some of a `Sequential`'s.
using Layers = std::span<const std::unique_ptr<Layer>>;

/// A class derived from one of `Kinds` does not count, since its `forward` could do anything.
template <class... Kinds>
[[nodiscard]] bool is_one_of(const Layer& layer) {
  return ((typeid(layer) == typeid(Kinds)) || ...);
}

}  // namespace weft::nn
