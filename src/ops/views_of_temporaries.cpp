// A temporary lives to the end of its statement, and would look like a named owner to the write in
// `x.flatten()[0] += 1`. So each of these drops its handle as soon as it has the view.

#include <utility>

#include "core/tensor_impl.h"

namespace weft {
namespace {

/// Takes over a handle, and lends it as an lvalue so that the ordinary overloads are called.
struct Taken {
  explicit Taken(Tensor& temporary) : tensor(std::move(temporary)) {}
  const Tensor* operator->() const { return &tensor; }

  /// A copy of a temporary that was the only owner stands in for nothing: no write can be lost.
  [[nodiscard]] Tensor heir(Tensor copy_or_view) const {
    const TensorImpl& original = impl(tensor);
    if (original.is_sole_owner() && !original.storage->stands_in_for_view) {
      impl(copy_or_view).storage->stands_in_for_view = false;
    }
    return copy_or_view;
  }

  Tensor tensor;
};

}  // namespace

Tensor Tensor::view(const Shape& shape) && { return Taken(*this)->view(shape); }
Tensor Tensor::reshape(const Shape& shape) && {
  const Taken taken(*this);
  return taken.heir(taken->reshape(shape));
}
Tensor Tensor::flatten(int64_t start_dim, int64_t end_dim) && {
  const Taken taken(*this);
  return taken.heir(taken->flatten(start_dim, end_dim));
}
Tensor Tensor::transpose(int64_t dim0, int64_t dim1) && {
  return Taken(*this)->transpose(dim0, dim1);
}
Tensor Tensor::permute(const Dims& dims) && { return Taken(*this)->permute(dims); }
Tensor Tensor::squeeze() && { return Taken(*this)->squeeze(); }
Tensor Tensor::squeeze(const Dims& dims) && { return Taken(*this)->squeeze(dims); }
Tensor Tensor::unsqueeze(int64_t dim) && { return Taken(*this)->unsqueeze(dim); }
Tensor Tensor::expand(const Shape& shape) && { return Taken(*this)->expand(shape); }
Tensor Tensor::narrow(int64_t dim, int64_t start, int64_t length) && {
  return Taken(*this)->narrow(dim, start, length);
}
Tensor Tensor::operator[](const Index& index) && { return Taken(*this)->operator[](index); }
Tensor Tensor::operator[](std::initializer_list<Index> indices) && {
  return Taken(*this)->operator[](indices);
}
Tensor Tensor::operator[](std::span<const Index> indices) && {
  return Taken(*this)->operator[](indices);
}

}  // namespace weft
