// The `&&` members of `Tensor`, which see that no write is lost. A temporary lives to the end of
// its statement, and would look like a named owner to the write in `x.flatten()[0] += 1`. So each
// view and conversion drops its handle as soon as it has the result.

#include "ops/temporaries.h"

#include <utility>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "weft/ops/elementwise.h"

namespace weft {
namespace {

/// Takes over a handle, and lends it as an lvalue so that the ordinary overloads are called.
struct Taken {
  explicit Taken(Tensor& temporary) : tensor(std::move(temporary)) {}
  const Tensor* operator->() const { return &tensor; }

  /// A copy of elements that no name reaches stands in for nothing: no write can be lost.
  [[nodiscard]] Tensor heir(Tensor copy_or_view) const {
    return is_out_of_reach() ? as_new_result(std::move(copy_or_view)) : copy_or_view;
  }

  [[nodiscard]] bool is_out_of_reach() const {
    const TensorImpl& original = impl(tensor);
    if (original.storage->stands_in_for_view) return false;
    // The graph may share an op's result, but only to read it.
    const bool is_result = original.owners() == 1 && !original.base.defined() && !tensor.is_leaf();
    return is_result || original.is_sole_owner();
  }

  Tensor tensor;
};

}  // namespace

Tensor as_stand_in(Tensor copy) {
  impl(copy).storage->stands_in_for_view = true;
  return copy;
}

Tensor as_new_result(Tensor tensor) {
  // Other threads may be reading a storage that has no mark.
  if (bool& mark = impl(tensor).storage->stands_in_for_view; mark) mark = false;
  return tensor;
}

const Tensor& named(std::string_view op, const Tensor& temporary) {
  if (const TensorImpl& inside = impl(temporary, op);
      inside.storage->stands_in_for_view && inside.is_sole_owner()) {
    fail<Error>(
        "{}: this tensor is an unnamed copy, not a view, so the write would be lost; "
        "write to the original with set() or copy_(), or give the copy a name first",
        op);
  }
  return temporary;
}

Tensor Tensor::to(DType dtype) && {
  const Taken taken(*this);
  return taken.heir(taken->to(dtype));
}
Tensor Tensor::to(Device device) && {
  const Taken taken(*this);
  return taken.heir(taken->to(device));
}
Tensor Tensor::to(Device device, DType dtype) && {
  const Taken taken(*this);
  return taken.heir(taken->to(device, dtype));
}
Tensor Tensor::contiguous(MemoryFormat format) && {
  const Taken taken(*this);
  return taken.heir(taken->contiguous(format));
}
Tensor Tensor::detach() && { return Taken(*this)->detach(); }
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

void Tensor::set(const Index& index, Operand value) && {
  named("set", *this).set(index, std::move(value));
}
void Tensor::set(std::initializer_list<Index> indices, Operand value) && {
  named("set", *this).set(indices, std::move(value));
}
void Tensor::set(std::span<const Index> indices, Operand value) && {
  named("set", *this).set(indices, std::move(value));
}
Tensor Tensor::copy_(const Tensor& source) && { return named("copy_", *this).copy_(source); }
Tensor Tensor::fill_(Scalar value) && { return named("fill_", *this).fill_(value); }
Tensor Tensor::zero_() && { return named("zero_", *this).zero_(); }
Tensor Tensor::add_(Operand other, const AddOptions& options) && {
  return named("add_", *this).add_(std::move(other), options);
}
Tensor Tensor::sub_(Operand other, const AddOptions& options) && {
  return named("sub_", *this).sub_(std::move(other), options);
}
Tensor Tensor::mul_(Operand other) && { return named("mul_", *this).mul_(std::move(other)); }
Tensor Tensor::div_(Operand other) && { return named("div_", *this).div_(std::move(other)); }
Tensor Tensor::lerp_(Tensor end, Operand weight) && {
  return named("lerp_", *this).lerp_(std::move(end), std::move(weight));
}
Tensor Tensor::clamp_(std::optional<Operand> min, std::optional<Operand> max) && {
  return named("clamp_", *this).clamp_(std::move(min), std::move(max));
}
Tensor Tensor::clamp_(Operand min) && { return named("clamp_", *this).clamp_(std::move(min)); }
Tensor Tensor::uniform_(double low, double high, const DrawOptions& options) && {
  return named("uniform_", *this).uniform_(low, high, options);
}
Tensor Tensor::normal_(double mean, double std, const DrawOptions& options) && {
  return named("normal_", *this).normal_(mean, std, options);
}
Tensor Tensor::exponential_(double lambd, const DrawOptions& options) && {
  return named("exponential_", *this).exponential_(lambd, options);
}

Tensor operator%=(Tensor&& x, Operand y) { return named("%=", x) %= std::move(y); }
Tensor operator&=(Tensor&& x, Operand y) { return named("&=", x) &= std::move(y); }
Tensor operator|=(Tensor&& x, Operand y) { return named("|=", x) |= std::move(y); }
Tensor operator^=(Tensor&& x, Operand y) { return named("^=", x) ^= std::move(y); }
Tensor operator<<=(Tensor&& x, Operand y) { return named("<<=", x) <<= std::move(y); }
Tensor operator>>=(Tensor&& x, Operand y) { return named(">>=", x) >>= std::move(y); }

}  // namespace weft
