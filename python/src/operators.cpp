#include "bindings.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/matmul.h"

namespace weft::python {
namespace {

using Self = const Tensor&;
using Binary = Tensor(Operand, Operand);

void bind_arithmetic(TensorClass& tensor) {
  for (const auto& [name, op] : Table<Binary>{
           {"add", operator+},
           {"sub", operator-},
           {"mul", operator*},
           {"truediv", operator/},
           {"floordiv", floor_divide},
           {"mod", operator%},
           {"pow", pow},
           {"and", operator&},
           {"or", operator|},
           {"xor", operator^},
           {"lshift", operator<<},
           {"rshift", operator>>},
       }) {
    const auto forward = [op = op](Self x, Operand y) { return op(x, std::move(y)); };
    const auto reflected = [op = op](Self x, Operand y) { return op(std::move(y), x); };
    def(tensor, ("__" + std::string(name) + "__").c_str(), forward, nb::is_operator());
    def(tensor, ("__r" + std::string(name) + "__").c_str(), reflected, nb::is_operator());
  }
  def(tensor, "__matmul__", [](Self x, Self y) { return matmul(x, y); }, nb::is_operator());
  for (const auto& [name, op] :
       Table<Tensor(Tensor)>{{"__neg__", neg}, {"__abs__", abs}, {"__invert__", bitwise_not}}) {
    def(tensor, name, op);
  }
}

void bind_comparisons(TensorClass& tensor) {
  for (const auto& [name, op] : Table<Binary>{
           {"__eq__", eq},
           {"__ne__", ne},
           {"__lt__", lt},
           {"__le__", le},
           {"__gt__", gt},
           {"__ge__", ge},
       }) {
    const auto compare = [op = op](Self x, Operand y) { return op(x, std::move(y)); };
    def(tensor, name, compare, nb::is_operator());
  }
}

/// For the operators that C++ lacks. Left unbound, Python would rebind `x` and not write to it.
template <Binary* Op>
Self in_place(Self x, Operand y) {
  // The derivative may need the old values, which the write is about to replace.
  const Tensor result = Op(x.clone(), std::move(y));
  if (result.shape() != x.shape()) {
    throw ShapeError("in-place operator: cannot write shape " + to_string(result.shape()) +
                     " into " + to_string(x.shape()) + "; use the plain operator");
  }
  if (result.dtype() != x.dtype() && !is_floating_point(x.dtype()) &&
      (is_floating_point(result.dtype()) || x.dtype() == bool_)) {
    throw DTypeError("in-place operator: cannot write " + to_string(result.dtype()) + " into " +
                     to_string(x.dtype()) + "; use the plain operator");
  }
  return x.copy_(result);
}

void bind_assignments(TensorClass& tensor) {
  for (const auto& [name, op] : Table<Self(Self, Operand)>{
           {"__iadd__", operator+=},
           {"__isub__", operator-=},
           {"__imul__", operator*=},
           {"__itruediv__", operator/=},
           {"__ifloordiv__", in_place<floor_divide>},
           {"__imod__", operator%=},
           {"__ipow__", in_place<pow>},
           {"__iand__", operator&=},
           {"__ior__", operator|=},
           {"__ixor__", operator^=},
           {"__ilshift__", operator<<=},
           {"__irshift__", operator>>=},
       }) {
    def(tensor, name, op, nb::is_operator(), returns_self);
  }
}

}  // namespace

void bind_operators(TensorClass& tensor) {
  bind_arithmetic(tensor);
  bind_comparisons(tensor);
  bind_assignments(tensor);
  // Makes a NumPy number on the left of an operator leave the work to the tensor.
  tensor.attr("__array_ufunc__") = nb::none();
}

}  // namespace weft::python
