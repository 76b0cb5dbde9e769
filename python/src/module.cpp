#include "bindings.h"

NB_MODULE(_core, m) {
  using namespace weft::python;

  // A type comes before the functions whose signatures name it.
  bind_core(m);
  TensorClass tensor(m, "Tensor", "A shared handle to a strided array.",
                     nb::is_weak_referenceable());
  bind_tensor(m, tensor);
  bind_operators(tensor);
  bind_subscripts(tensor);
  bind_dlpack(m, tensor);
  bind_devices(m, tensor);
  bind_autograd(m, tensor);
  bind_creation(m);
  bind_random(m, tensor);
  bind_elementwise(m);
  bind_reductions(m);
  bind_shapes(m);
  bind_products(m);
  bind_windows(m);
  bind_layers(m);
  bind_losses(m);
  bind_files(m);
}
