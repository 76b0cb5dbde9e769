// Products of vectors, and the distances between them.

#include "weft/ops/products.h"

#include <algorithm>
#include <cmath>

#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/matmul.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/matmul.h"
#include "weft/ops/reduction.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

void require_vectors(std::string_view op, const Tensor& a, const Tensor& b) {
  if (impl(a, op).rank() != 1 || impl(b, op).rank() != 1) {
    fail<ShapeError>("{}: got {} and {}, but needs two vectors; einsum() takes any shapes", op,
                     a.shape(), impl(b, op).shape);
  }
}

/// a, b -> the distance between each pair of their rows.
struct Distances : kernel::Distances {
  static constexpr std::string_view name = "cdist";

  [[nodiscard]] static Layout infer(Inputs in) {
    const Shape& a = in[0].shape;
    const Shape& b = in[1].shape;
    if (a.size() < 2 || b.size() < 2 || a.back() != b.back()) {
      fail<ShapeError>("cdist: got {} and {}, but needs [..., P, M] and [..., R, M]", a, b);
    }
    Shape shape = broadcast_shapes(name, sublist(a, 0, a.size() - 2), sublist(b, 0, b.size() - 2));
    shape.push_back(a[a.size() - 2]);
    shape.push_back(b[b.size() - 2]);
    return contiguous_layout(shape, in[0].dtype);
  }
  [[nodiscard]] kernel::Distances kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] static Saves saves(int /*input*/) {
    return Saves::input(0) | Saves::input(1) | Saves::output();
  }
  void derive(Backward& back) const {
    const Tensor a = back.input(0);
    const Tensor b = back.input(1);
    if (p == 0 || back.gradient().numel() == 0 || a.numel() == 0) {
      if (back.needs(0)) back.give(0, zeros_like(a));
      if (back.needs(1)) back.give(1, zeros_like(b));
      return;
    }
    // Points that coincide pull on each other with the subgradient zero.
    const Tensor apart = back.output() != 0;
    const Tensor distances = where(apart, back.output(), 1);
    const Tensor g = where(apart, std::move(back.gradient()), 0);
    // Past this many rows PyTorch also turns to products, with a less precise result.
    constexpr int64_t few_rows = 25;
    if (p == 2 && std::max(a.size(-2), b.size(-2)) > few_rows) {
      derive_by_products(back, a, b, g / distances);
    } else {
      derive_in_bands(back, a, b, g, distances);
    }
  }

  /// Sums `weights(i, j) * (a[i] - b[j])` as two terms, in float64 because they may nearly cancel.
  static void derive_by_products(Backward& back, const Tensor& a, const Tensor& b,
                                 const Tensor& weights) {
    const auto pull = [](const Tensor& w, const Tensor& own, const Tensor& other) {
      return own.to(float64) * sum(w, -1, {.keepdim = true}) - matmul(w, other.to(float64));
    };
    const Tensor wide = weights.to(float64);
    if (back.needs(0)) back.give(0, pull(wide, a, b));
    if (back.needs(1)) back.give(1, pull(wide.transpose(-1, -2), b, a));
  }

  /// Takes a few rows of `a` at a time, so that their differences from `b` stay in cache.
  void derive_in_bands(Backward& back, const Tensor& a, const Tensor& b, const Tensor& g,
                       const Tensor& distances) const {
    constexpr int64_t band_elements = 1 << 17;
    const int64_t rows = a.size(-2);
    const int64_t height = std::max<int64_t>(1, band_elements / (g.numel() / rows) / a.size(-1));
    std::vector<Tensor> a_bands;
    Tensor b_total;
    for (int64_t row = 0; row < rows; row += height) {
      const auto band = [&](const Tensor& x) {
        return x.narrow(-2, row, std::min(height, rows - row));
      };
      const Tensor pulls =
          slope(band(a).unsqueeze(-2) - b.unsqueeze(-3), band(distances).unsqueeze(-1)) *
          band(g).unsqueeze(-1);
      if (back.needs(0)) a_bands.push_back(sum(pulls, -2));
      if (back.needs(1)) b_total = row == 0 ? -sum(pulls, -3) : std::move(b_total) - sum(pulls, -3);
    }
    if (back.needs(0)) back.give(0, cat(std::move(a_bands), -2));
    if (back.needs(1)) back.give(1, std::move(b_total));
  }

  /// The derivative of a distance, which is not zero, by each difference.
  [[nodiscard]] Tensor slope(Tensor differences, const Tensor& distances) const {
    if (p == 1) return sign(std::move(differences));
    if (p == 2) return std::move(differences) / distances;
    if (std::isinf(p)) return where(abs(differences) == distances, sign(differences), 0);
    return sign(differences) * pow(where(differences == 0, 1, abs(differences) / distances), p - 1);
  }
};

}  // namespace

Tensor dot(const Tensor& a, const Tensor& b) {
  if (autocast_widens(a, b)) return dot(autocast_up(a), autocast_up(b));
  require_vectors("dot", a, b);
  if (a.numel() != b.numel()) {
    fail<ShapeError>("dot: cannot multiply {} by {}: their lengths differ", a.shape(), b.shape());
  }
  require_factors("dot", a.dtype(), b.dtype());
  // A reduction is threaded and sums as a tree, where one entry of a matmul is one long chain.
  const DType wide = compute_dtype(a.dtype());
  return sum(a.to(wide) * b.to(wide)).to(a.dtype());
}

Tensor outer(const Tensor& a, const Tensor& b) {
  require_vectors("outer", a, b);
  return a.unsqueeze(1) * b;
}

Tensor cross(const Tensor& a, const Tensor& b, std::optional<int64_t> dim) {
  if (autocast_widens(a, b)) return cross(autocast_up(a), autocast_up(b), dim);
  const Shape& left = impl(a, "cross").shape;
  const Shape& right = impl(b, "cross").shape;
  require_factors("cross", a.dtype(), b.dtype());
  const int64_t along =
      dim ? wrap_dim("cross", *dim, left.size()) : std::ranges::find(left, 3) - left.begin();
  if (left.size() != right.size() || along >= left.size() || left[along] != 3 ||
      right[along] != 3) {
    fail<ShapeError>("cross: got {} and {}, but needs one rank, and size 3 in both along {}", left,
                     right, dim ? text("dimension {}", *dim) : "some dimension");
  }
  static_cast<void>(broadcast_shapes("cross", left, right));

  const DType wide = is_half(a.dtype()) ? float32 : a.dtype();
  const std::vector<Tensor> u = unbind(a.to(wide), along);
  const std::vector<Tensor> v = unbind(b.to(wide), along);
  const auto area = [&](int i, int j) { return u[i] * v[j] - u[j] * v[i]; };
  return stack({area(1, 2), area(2, 0), area(0, 1)}, along).to(a.dtype());
}

Tensor cdist(const Tensor& a, const Tensor& b, const CdistOptions& options) {
  const Tensor left = autocast_up(a);
  const Tensor right = autocast_up(b);
  const DType dtype = impl(left, "cdist").dtype;
  require_factors("cdist", dtype, impl(right, "cdist").dtype);
  if (!(options.p >= 0)) fail<Error>("cdist: p is {}, but must be 0 or more", options.p);
  // Large integers that are close together would be equal in float32.
  const DType wide = is_integer(dtype) ? float64 : compute_dtype(dtype);
  return apply(Distances{{options.p}}, left.to(wide), right.to(wide))
      .to(is_integer(dtype) ? float32 : dtype);
}

}  // namespace weft
