// Tensors that are made from a pattern of positions: diagonals, triangles and grids.

#include <algorithm>

#include "ops/checks.h"
#include "ops/creation.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

/// `result`, with what the options ask for instead of its input's dtype and device.
Tensor delivered(Tensor result, const auto& options) {
  const Device device = options.device.value_or(result.device());
  const DType dtype = options.dtype.value_or(result.dtype());
  return as_leaf(std::move(result).to(device, dtype), options.requires_grad);
}

enum class Triangle : uint8_t { lower, upper };

Tensor triangle(std::string_view op, Tensor x, Triangle kept, int64_t offset) {
  const TensorImpl& input = impl(x, op);
  if (input.rank() < 2) {
    fail<ShapeError>("{}: x is {}, but must be a matrix or a batch of them", op, input.shape);
  }
  if (input.numel() == 0) return x.clone();
  const int64_t rows = x.size(-2);
  const int64_t columns = x.size(-1);
  const TensorOptions positions{.dtype = std::max(rows, columns) < (1 << 30) ? int32 : int64,
                                .device = input.device};
  const int64_t first = std::clamp(offset, -rows, columns);
  const Tensor edge = arange(first, first + rows, positions).unsqueeze(1);
  const Tensor column = arange(columns, positions);
  // `false` is the zero that widens no dtype.
  return where(kept == Triangle::lower ? column <= edge : column >= edge, std::move(x), false);
}

}  // namespace

Tensor detail::identity(int64_t rows, int64_t columns, const TensorOptions& options) {
  if (rows < 0 || columns < 0)
    fail<ShapeError>("eye: a size of [{}, {}] is negative", rows, columns);
  Tensor matrix = zeros({rows, columns}, {.dtype = options.dtype, .device = options.device});
  diagonal(matrix).fill_(1);
  return as_leaf(std::move(matrix), options.requires_grad);
}

Tensor eye(int64_t size, const TensorOptions& options) { return eye(size, size, options); }

Tensor diag(const Tensor& x, const DiagOptions& options) {
  const TensorImpl& input = impl(x, "diag");
  const int64_t offset = options.diagonal;
  if (input.rank() == 2) return delivered(diagonal(x, offset).clone(), options);
  if (input.rank() != 1) {
    fail<ShapeError>("diag: x is {}, but must be a vector or a matrix; diagonal() takes batches",
                     input.shape);
  }
  if (offset < INT32_MIN || offset > INT32_MAX) {
    fail<ShapeError>("diag: a matrix with diagonal {} is too large", offset);
  }
  const int64_t size = input.shape[0] + std::max(offset, -offset);
  Tensor matrix = zeros({size, size}, {.dtype = input.dtype, .device = input.device});
  diagonal(matrix, offset).copy_(x);
  return delivered(std::move(matrix), options);
}

Tensor tril(Tensor x, const DiagOptions& options) {
  return delivered(triangle("tril", std::move(x), Triangle::lower, options.diagonal), options);
}

Tensor triu(Tensor x, const DiagOptions& options) {
  return delivered(triangle("triu", std::move(x), Triangle::upper, options.diagonal), options);
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, const MeshgridOptions& options) {
  if (vectors.empty() || vectors.size() > max_rank) {
    fail<ShapeError>("meshgrid: got {} vectors, but needs from 1 to {}", vectors.size(), max_rank);
  }
  const int rank = static_cast<int>(vectors.size());
  const bool swapped = options.indexing == GridIndexing::xy && rank > 1;
  const auto partner = [&](int i) { return swapped && i < 2 ? 1 - i : i; };

  Shape grid;
  Shape point;
  for (int d = 0; d < rank; ++d) {
    const TensorImpl& first = impl(vectors[0], "meshgrid");
    const TensorImpl& vector = impl(vectors[partner(d)], "meshgrid");
    if (vector.rank() > 1) fail<ShapeError>("meshgrid: got {}, but needs vectors", vector.shape);
    require_same_dtype("meshgrid", "the first vector", first.dtype, "another", vector.dtype);
    require_same_device("meshgrid", first.device, vector.device);
    grid.push_back(vector.numel());
    point.push_back(1);
  }

  std::vector<Tensor> coordinates;
  coordinates.reserve(vectors.size());
  for (int i = 0; i < rank; ++i) {
    const Tensor line = vectors[i].view(replaced(point, partner(i), vectors[i].numel()));
    const Tensor converted =
        delivered(line, MeshgridOptions{.dtype = options.dtype, .device = options.device});
    coordinates.push_back(as_leaf(converted.expand(grid), options.requires_grad));
  }
  return coordinates;
}

}  // namespace weft
