#include "weft/ops/embedding.h"

#include <array>
#include <cmath>

#include "core/tensor_impl.h"
#include "ops/checks.h"
#include "ops/gather_scatter.h"
#include "ops/joining.h"
#include "ops/size_tables.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

constexpr std::string_view rotary = "rotary_embedding";

void require_pairs(const Layout& x) {
  require_floating(rotary, "x", x.dtype);
  if (x.rank() < 2 || x.shape.back() % 2 != 0) {
    fail<ShapeError>("rotary_embedding: x is {}, but must be [..., L, E] with E even", x.shape);
  }
}

/// As float64, shaped to broadcast to `x` with 1 for its last size.
Tensor positions_for(const Tensor& x, const RotaryEmbeddingOptions& options) {
  const int64_t length = x.size(-2);
  const auto offset = static_cast<double>(options.offset);
  const Tensor& given = options.positions;
  if (!given.defined()) {
    return table_along(x, static_cast<int>(x.dim()) - 2, length, float64,
                       [&](int64_t i) { return offset + static_cast<double>(i); });
  }
  const bool batched = x.dim() > 2 && (given.shape() == Shape{x.size(0), length} ||
                                       given.shape() == Shape{1, length});
  if (!batched && given.shape() != Shape{length}) {
    fail<ShapeError>("rotary_embedding: positions is {}, but x {} needs [L] or [N, L], with L = {}",
                     given.shape(), x.shape(), length);
  }
  Shape column = batched ? given.size(0) : 1;
  while (column.size() < x.dim()) column.push_back(1);
  column[-2] = length;
  return given.to(float64).reshape(column) + offset;
}

}  // namespace

Tensor embedding(const Tensor& indices, Tensor weight, const EmbeddingOptions& options) {
  constexpr std::string_view op = "embedding";
  const Shape table = impl(weight, op).shape;
  if (table.size() != 2) {
    fail<ShapeError>("embedding: weight is {}, but must be [entries, features]", table);
  }
  const std::optional<int64_t> padding = options.padding_idx;
  if (padding && (*padding < -table[0] || *padding >= table[0])) {
    fail<IndexError>("embedding: padding_idx {} is out of range for {} entries", *padding,
                     table[0]);
  }
  const Tensor rows = wide_index(op, indices).unsqueeze(-1);
  const int last = static_cast<int>(indices.dim());
  const Places places{{op, {kernel::Addressing::indexed, last}},
                      replaced(rows.shape(), last, table[1]),
                      {&rows, 1}};
  Tensor y = gathered(std::move(weight), places);
  if (!padding || !y.requires_grad()) return y;
  return where(rows == (*padding < 0 ? *padding + table[0] : *padding), y.detach(), y);
}

Tensor rotary_embedding(Tensor x, const RotaryEmbeddingOptions& options) {
  require_pairs(impl(x, rotary));
  if (!(options.base > 0)) {
    fail<Error>("rotary_embedding: base is {}, but must be positive", options.base);
  }
  const int64_t pairs = x.size(-1) / 2;
  const Tensor frequencies =
      table_along(x, static_cast<int>(x.dim()) - 1, pairs, float64, [&](int64_t i) {
        return std::pow(options.base, -static_cast<double>(i) / static_cast<double>(pairs));
      });
  // In float32, an angle at position 100,000 would be off by up to 0.004.
  const Tensor angles = positions_for(x, options) * frequencies;
  return rotary_embedding(std::move(x), cos(angles), sin(angles),
                          {.interleaved = options.interleaved});
}

Tensor rotary_embedding(Tensor x, const Tensor& cos, const Tensor& sin,
                        const RotationOptions& options) {
  require_pairs(impl(x, rotary));
  const Shape shape = x.shape();
  const int last = shape.size() - 1;
  const Shape halves = replaced(shape, last, shape[last] / 2);
  for (const Tensor* table : {&cos, &sin}) {
    if (!broadcasts_to(impl(*table, rotary).shape, halves)) {
      fail<ShapeError>("rotary_embedding: {} is {}, but must broadcast to {}, the pairs of x {}",
                       table == &cos ? "cos" : "sin", table->shape(), halves, shape);
    }
  }
  const DType dtype = x.dtype();
  const DType wide = compute_dtype(dtype);
  Tensor cosines = cos.to(wide);
  Tensor sines = sin.to(wide);
  x = x.to(wide);
  if (options.interleaved) {
    x = x.reshape(inserted(halves, last + 1, 2));
    cosines = cosines.unsqueeze(-1);
    sines = sines.unsqueeze(-1);
  }
  const int across = static_cast<int>(x.dim()) - 1;
  std::array<Tensor, 2> parts;
  cut_evenly(rotary, x, across, parts);
  const auto& [a, b] = parts;
  std::array turned{addcmul(a * cosines, b, sines, {.value = -1}), addcmul(b * cosines, a, sines)};
  Tensor y = joined(rotary, turned, across).to(dtype);
  return options.interleaved ? std::move(y).reshape(shape) : std::move(y);
}

}  // namespace weft
