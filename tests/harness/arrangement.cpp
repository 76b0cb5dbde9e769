#include "harness/arrangement.h"

#include <algorithm>
#include <cmath>

#include "weft/ops/creation.h"

namespace weft::test {
namespace {

Tensor filler(const Shape& shape, const Tensor& model) {
  const Scalar value = is_floating_point(model.dtype()) ? Scalar(std::nan("")) : Scalar(77);
  return full(shape, value, {.dtype = model.dtype(), .device = model.device()});
}

/// `reorder` turns the dimensions into their order in memory.
Tensor permuted(const Tensor& model, void (*reorder)(Dims&)) {
  Dims order;
  for (int d = 0; d < model.dim(); ++d) order.push_back(d);
  reorder(order);

  Shape stored = order;
  Dims inverse = order;
  for (int i = 0; i < order.size(); ++i) {
    stored[i] = model.size(order[i]);
    inverse[order[i]] = i;
  }
  return filler(stored, model).permute(inverse);
}

Tensor padded(const Tensor& model) {
  Shape stored = model.shape();
  stored.back() += 3;
  return filler(stored, model).narrow(-1, 2, model.size(-1));
}

Tensor stepped(const Tensor& model) {
  const auto step = [&](int d) { return d == 0 || d == model.dim() - 1 ? 2 : 1; };
  Shape stored = model.shape();
  for (int d = 0; d < stored.size(); ++d) stored[d] = stored[d] * step(d) + 1;

  Tensor view = filler(stored, model);
  for (int d = 0; d < stored.size(); ++d) {
    view = view.transpose(0, d)[Slice(1, {}, step(d))].transpose(0, d);
  }
  return view;
}

}  // namespace

Tensor blank_like(const Tensor& model, Arrangement arrangement) {
  using enum Arrangement;
  const int64_t rank = model.dim();
  if (arrangement == misaligned) {
    return filler(model.numel() + 64, model).narrow(0, 1, model.numel()).view(model.shape());
  }
  if (arrangement == transposed && rank >= 2) {
    return permuted(model, [](Dims& d) { std::reverse(d.end() - 2, d.end()); });
  }
  if (arrangement == reversed) return permuted(model, [](Dims& d) { std::ranges::reverse(d); });
  if (arrangement == channels_last && rank >= 3) {
    return permuted(model, [](Dims& d) { std::rotate(d.end() - 3, d.end() - 2, d.end()); });
  }
  if (arrangement == Arrangement::padded && rank >= 1) return test::padded(model);
  if (arrangement == Arrangement::stepped) return test::stepped(model);
  return filler(model.shape(), model);
}

Tensor arranged(const Tensor& values, Arrangement arrangement) {
  if (is_expanded(arrangement) && values.dim() > 0 && values.numel() > 0) {
    const int dim = arrangement == Arrangement::expanded_outer ? 0 : -1;
    return values.narrow(dim, 0, 1).clone().expand(values.shape()).detach();
  }
  const Tensor copy = blank_like(values, arrangement);
  return copy.copy_(values).detach();
}

}  // namespace weft::test
