#include "weft/ops/user_function.h"

#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/promotion.h"
#include "weft/core/grad_mode.h"

namespace weft {
namespace {

struct UserFunction : kernel::UserLoop {
  static constexpr std::string_view name = "elementwise";
  static constexpr bool differentiable = false;
  DType dtype;

  [[nodiscard]] Layout infer(Inputs in) const {
    if (in[0].device.is_cuda()) {
      fail<DeviceError>("elementwise: a C++ function cannot run on {}; write it in ops",
                        in[0].device);
    }
    Shape shape = in[0].shape;
    for (int i = 1; i < in.size(); ++i) shape = broadcast_shapes(name, shape, in[i].shape);
    return shape == in[0].shape ? dense_like(in[0], dtype) : contiguous_layout(shape, dtype);
  }
  [[nodiscard]] kernel::UserLoop kernel(Inputs /*in*/) const { return *this; }
};

}  // namespace

DType detail::generic_argument_dtype(std::span<const Tensor> inputs) {
  for (const Tensor& input : inputs) {
    if (!input.defined()) fail_undefined(UserFunction::name);
  }
  const DType common = result_type(inputs);
  if (!is_floating_point(common)) {
    fail<DTypeError>("elementwise: auto parameters take real tensors, not {}; name their types",
                     common);
  }
  return common == float64 ? float64 : float32;
}

Tensor detail::run_user_loop(UserLoop loop, const void* function, std::span<const DType> dtypes,
                             std::span<Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) fail_undefined(UserFunction::name);
    if (is_grad_enabled() && inputs[i].requires_grad() && is_floating_point(dtypes[0])) {
      fail<AutogradError>(
          "elementwise: input {} requires a gradient, but a C++ function has no derivative; "
          "detach() it, or give the derivative through apply_function()",
          i);
    }
    inputs[i] = inputs[i].to(dtypes[i + 1]);
  }
  return std::move(dispatch(ErasedOp(UserFunction{{loop, function}, dtypes[0]}), inputs)[0]);
}

}  // namespace weft
