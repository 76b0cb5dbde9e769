// Sums of products over labelled dimensions, as a series of matrix products.

#include "ops/contraction.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/tensor_impl.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/matmul.h"
#include "ops/shapes.h"
#include "ops/views.h"
#include "weft/core/autocast.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/matmul.h"
#include "weft/ops/products.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

/// Bit `i` stands for label `i`.
using LabelSet = uint64_t;
using Sizes = std::array<int64_t, 64>;

bool has(LabelSet set, int64_t label) { return (set >> label & 1) != 0; }

LabelSet set_of(const Labels& labels) {
  LabelSet set = 0;
  for (const int64_t label : labels) set |= LabelSet{1} << label;
  return set;
}

Labels only(const Labels& labels, LabelSet wanted) {
  Labels found;
  for (const int64_t label : labels) {
    if (has(wanted, label)) found.push_back(label);
  }
  return found;
}

/// Where each of `wanted` is in `labels`.
Dims positions(const Labels& labels, const Labels& wanted) {
  Dims dims;
  for (const int64_t label : wanted)
    dims.push_back(std::ranges::find(labels, label) - labels.begin());
  return dims;
}

Shape shape_of(const Labels& labels, const Sizes& sizes) {
  Shape shape;
  for (const int64_t label : labels) shape.push_back(sizes[label]);
  return shape;
}

/// A view with the dimensions of `order`, which has all of the labels of `x`. Others get size 1.
Tensor aligned(const Labelled& x, const Labels& order) {
  const LabelSet own = set_of(x.labels);
  const Labels present = only(order, own);
  Tensor view = present == x.labels ? x.tensor : x.tensor.permute(positions(x.labels, present));
  for (int d = 0; d < order.size(); ++d) {
    if (!has(own, order[d])) view = view.unsqueeze(d);
  }
  return view;
}

Labelled summed_to(const Labelled& x, LabelSet kept, std::optional<DType> dtype) {
  const Dims dims = positions(x.labels, only(x.labels, ~kept));
  if (dims.empty()) return x;
  return {sum(x.tensor, dims, {.dtype = dtype}), only(x.labels, kept)};
}

/// The product of two factors, summed over all labels but `kept`.
Labelled multiplied(Labelled a, Labelled b, LabelSet kept, const Sizes& sizes) {
  const DType dtype = a.tensor.dtype();
  const LabelSet shared = set_of(a.labels) & set_of(b.labels);
  a = summed_to(a, kept | shared, dtype);
  b = summed_to(b, kept | shared, dtype);
  const Labels batch = only(a.labels, shared & kept);
  const Labels inner = only(a.labels, shared & ~kept);
  const Labels rows = only(a.labels, ~shared);
  const Labels columns = only(b.labels, ~shared);

  // A batch of 1 x 1 results is faster without matmul, but half types would round each product.
  const bool only_dots = !batch.empty() && rows.empty() && columns.empty() && !is_half(dtype);
  if (inner.empty() || only_dots) {
    const Labels all = followed_by(a.labels, columns);
    return summed_to({aligned(a, all) * aligned(b, all), all}, kept, dtype);
  }

  const auto as_matrices = [&](const Labelled& x, const Labels& down, const Labels& across) {
    const Shape matrix{product(shape_of(down, sizes)), product(shape_of(across, sizes))};
    return reshaped(aligned(x, followed_by(followed_by(batch, down), across)),
                    followed_by(shape_of(batch, sizes), matrix));
  };
  const Labels labels = followed_by(followed_by(batch, rows), columns);
  return {reshaped(matmul(as_matrices(a, rows, inner), as_matrices(b, inner, columns)),
                   shape_of(labels, sizes)),
          labels};
}

struct Pair {
  size_t first = 0;
  size_t second = 1;
  /// The labels that the result or another factor still needs.
  LabelSet kept = 0;
};

/// The two factors whose product frees the most memory. That keeps a chain of matrices and a
/// vector from ever multiplying two matrices.
Pair best_pair(const std::vector<Labelled>& factors, LabelSet result, const Sizes& sizes) {
  const auto elements = [&](const Labels& labels) {
    double count = 1;
    for (const int64_t label : labels) count *= static_cast<double>(sizes[label]);
    return count;
  };
  // The labels that at least two, and at least three, factors have.
  LabelSet once = 0;
  LabelSet twice = 0;
  LabelSet thrice = 0;
  for (const Labelled& factor : factors) {
    const LabelSet own = set_of(factor.labels);
    thrice |= twice & own;
    twice |= once & own;
    once |= own;
  }

  Pair best;
  double least = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < factors.size(); ++i) {
    for (size_t j = i + 1; j < factors.size(); ++j) {
      const Labels& a = factors[i].labels;
      const Labels& b = factors[j].labels;
      const LabelSet kept = result | thrice | (twice & ~(set_of(a) & set_of(b)));
      const double growth = elements(only(a, kept)) * elements(only(b, kept & ~set_of(a))) -
                            elements(a) - elements(b);
      if (growth < least) {
        least = growth;
        best = {i, j, kept};
      }
    }
  }
  return best;
}

/// Promotes factors that are only multiplied. As in PyTorch, a sum of products needs one dtype.
void unify_dtypes(std::string_view op, std::vector<Labelled>& factors, LabelSet result) {
  DType dtype = factors[0].tensor.dtype();
  LabelSet seen = 0;
  LabelSet shared = 0;
  for (const Labelled& factor : factors) {
    dtype = promote_types(dtype, factor.tensor.dtype());
    shared |= seen & set_of(factor.labels);
    seen |= set_of(factor.labels);
  }
  const DType first = factors[0].tensor.dtype();
  for (Labelled& factor : factors) {
    if ((shared & ~result) != 0) require_factors(op, first, factor.tensor.dtype());
    factor.tensor = factor.tensor.to(dtype);
  }
}

}  // namespace

Tensor contract(std::string_view op, std::vector<Labelled> factors, const Labels& result) {
  const Autocast already_converted(float32);
  const LabelSet wanted = set_of(result);
  if (factors.size() == 1) return aligned(summed_to(factors[0], wanted, {}), result);

  // A factor is constant along a dimension of size 1, so it can do without it.
  Sizes sizes{};
  for (Labelled& factor : factors) {
    const Shape shape = factor.tensor.shape();
    Labels varying;
    for (int d = 0; d < shape.size(); ++d) {
      if (shape[d] == 1) continue;
      varying.push_back(factor.labels[d]);
      sizes[factor.labels[d]] = shape[d];
    }
    if (varying != factor.labels) factor = {factor.tensor.squeeze(), varying};
  }
  unify_dtypes(op, factors, wanted);

  while (factors.size() > 1) {
    const auto [first, second, kept] = best_pair(factors, wanted, sizes);
    factors[first] = multiplied(std::move(factors[first]), std::move(factors[second]), kept, sizes);
    factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(second));
  }
  return aligned(factors[0], result);
}

Tensor tensordot(const Tensor& a, const Tensor& b, int64_t dims) {
  const Shape& left = impl(a, "tensordot").shape;
  const Shape& right = impl(b, "tensordot").shape;
  if (dims < 0 || dims > std::min(left.size(), right.size())) {
    fail<ShapeError>("tensordot: cannot sum over {} dimensions of {} and {}", dims, left, right);
  }
  const int count = static_cast<int>(dims);
  return tensordot(a, b, sublist(all_dims(left.size()), left.size() - count, left.size()),
                   all_dims(count));
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Dims& a_dims, const Dims& b_dims) {
  if (autocast_widens(a, b)) return tensordot(autocast_up(a), autocast_up(b), a_dims, b_dims);
  constexpr std::string_view op = "tensordot";
  const Shape& left = impl(a, op).shape;
  const Shape& right = impl(b, op).shape;
  require_factors(op, a.dtype(), b.dtype());
  if (a_dims.size() != b_dims.size() || a_dims.size() > std::min(left.size(), right.size())) {
    fail<ShapeError>("tensordot: cannot pair dimensions {} of {} with {} of {}", a_dims, left,
                     b_dims, right);
  }
  const LabelSet summed = dim_set(op, a_dims, left.size());
  static_cast<void>(dim_set(op, b_dims, right.size()));

  const Labels a_labels = all_dims(left.size());
  Labels b_labels = all_dims(right.size());
  for (int64_t& label : b_labels) label += max_rank;
  for (int i = 0; i < a_dims.size(); ++i) {
    const int in_a = wrap_dim(op, a_dims[i], left.size());
    const int in_b = wrap_dim(op, b_dims[i], right.size());
    if (left[in_a] != right[in_b] && left[in_a] != 1 && right[in_b] != 1) {
      fail<ShapeError>(
          "tensordot: cannot pair dimension {} of {} with {} of {}: sizes {} and {} differ", in_a,
          left, in_b, right, left[in_a], right[in_b]);
    }
    b_labels[in_b] = in_a;
  }
  return contract(op, {{a, a_labels}, {b, b_labels}},
                  followed_by(only(a_labels, ~summed), only(b_labels, ~summed)));
}

}  // namespace weft
