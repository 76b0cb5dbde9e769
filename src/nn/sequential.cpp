#include "weft/nn/sequential.h"

#include "core/fail.h"
#include "nn/pieces.h"
#include "nn/reordering.h"

namespace weft::nn {
namespace {

Tensor run_in_turn(Layers layers, Tensor x) {
  for (size_t i = 0; i < layers.size(); ++i) {
    Layer& layer = *layers[i];
    if (Reordering::pools_first(layers, i, x)) x = (*layers[++i])(std::move(x));
    x = layer(std::move(x));
  }
  return x;
}

}  // namespace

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
  Layers rest = layers_;
  while (const std::optional<Pieces> pieces = Pieces::plan(rest, x)) {
    const Layers first = rest.first(pieces->layers);
    x = pieces->run(x, [=](Tensor piece) { return run_in_turn(first, std::move(piece)); });
    rest = rest.subspan(pieces->layers);
  }
  return run_in_turn(rest, std::move(x));
}

void Sequential::members(Members& m) { m("", layers_); }

}  // namespace weft::nn
