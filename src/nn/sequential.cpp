#include "weft/nn/sequential.h"

#include "core/fail.h"

namespace weft::nn {

Sequential& Sequential::append(std::unique_ptr<Layer> layer) {
  if (layer == nullptr) fail<Error>("append: got a null pointer instead of a layer");
  layers_.push_back(std::move(layer));
  return *this;
}

Layer& Sequential::operator[](int64_t position) {
  if (position < -size() || position >= size()) {
    fail<IndexError>("Sequential: position {} is out of range for {} layers", position, size());
  }
  return *layers_[static_cast<size_t>(position < 0 ? position + size() : position)];
}

Tensor Sequential::forward(Tensor x) {
  for (const auto& layer : layers_) x = (*layer)(std::move(x));
  return x;
}

void Sequential::members(Members& m) { m("", layers_); }

}  // namespace weft::nn
