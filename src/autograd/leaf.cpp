#include "autograd/leaf.h"

#include <mutex>

#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/checks.h"
#include "ops/conversion.h"

namespace weft {
namespace {

/// The tensor's leaf node, which is made if no op made the tensor and it has none yet.
Leaf& own_leaf(TensorImpl& tensor) {
  if (!tensor.history.target) tensor.history = {Ref<History>(new Leaf(tensor))};
  return *leaf_of(tensor);
}

}  // namespace

void accumulate(Leaf& leaf, Tensor gradient) {
  const std::lock_guard lock(leaf.mutex);
  if (!leaf.collecting) return;
  if (leaf.grad.defined()) {
    leaf.grad.add_(std::move(gradient));
    return;
  }
  const Layout layout = dense_like(leaf.outputs[0], leaf.outputs[0].dtype);
  const TensorImpl& given = impl(gradient);
  const bool adoptable =
      given.is_sole_owner() && same_order(given, layout) && given.fills_storage();
  leaf.grad = adoptable ? gradient.detach() : apply(Copy{"backward", layout}, gradient);
}

void replace_elements(const Tensor& tensor, const Tensor& values) {
  TensorImpl& target = impl(tensor, "to");
  const Tensor source = values.detach();
  const TensorImpl& fresh = impl(source);
  const bool required_grad = target.requires_grad && is_floating_point(fresh.dtype);
  Tensor grad = tensor.is_leaf() && required_grad ? tensor.grad() : Tensor();
  if (grad.defined()) grad = grad.to(fresh.device, fresh.dtype);

  // Graphs that are already recorded keep the old leaf, which has the old layout.
  const Edge old = std::exchange(target.history, {});
  static_cast<View&>(target) = fresh;
  target.place(fresh.storage, fresh.offset);
  target.read_only = fresh.read_only;
  target.base = Tensor();
  target.is_untracked_view = false;
  target.requires_grad = required_grad;
  if (!required_grad) return;
  own_leaf(target).grad = std::move(grad);
  if (node_of(old)->is_leaf()) own_leaf(target).hooks = node_of(old)->hooks;
}

bool Tensor::is_leaf() const { return !requires_grad() || node_of(edge_of(*this))->is_leaf(); }

Tensor Tensor::requires_grad_(bool requires_grad) const {
  TensorImpl& self = impl(*this, "requires_grad_");
  if (!is_leaf()) {
    if (requires_grad) return *this;
    fail<AutogradError>(
        "requires_grad_: an op made this tensor, so it stays tracked; use detach()");
  }
  if (requires_grad) {
    if (!is_floating_point(self.dtype)) {
      fail<DTypeError>("requires_grad: a tensor of {} has no gradient; convert it with to(float32)",
                       self.dtype);
    }
    // From here on gradients stop at this tensor, even if it began as a view.
    self.base = Tensor();
    self.is_untracked_view = false;
    own_leaf(self);
  }
  self.requires_grad = requires_grad;
  if (Leaf* const leaf = leaf_of(self)) {
    const std::lock_guard lock(leaf->mutex);
    leaf->collecting = requires_grad;
  }
  return *this;
}

Tensor Tensor::grad() const {
  Leaf* const leaf = leaf_of(impl(*this, "grad"));
  if (leaf == nullptr) return {};
  const std::lock_guard lock(leaf->mutex);
  // A new handle, so that a tracked write to it cannot make the leaf own its own graph.
  return leaf->grad.defined() ? leaf->grad.detach() : Tensor();
}

void Tensor::set_grad(Tensor grad) const {
  TensorImpl& self = impl(*this, "set_grad");
  if (!grad.defined() && leaf_of(self) == nullptr) return;
  if (grad.defined()) {
    if (!is_leaf()) fail<AutogradError>("set_grad: an op made this tensor; only leaves hold one");
    const View& given = impl(grad);
    if (given.shape != self.shape) {
      fail<ShapeError>("set_grad: the gradient is {}, but the tensor is {}", given.shape,
                       self.shape);
    }
    require_same_dtype("set_grad", "the gradient", given.dtype, "the tensor", self.dtype);
    if (given.device != self.device) {
      fail<DeviceError>("set_grad: the gradient is on {}, but the tensor is on {}", given.device,
                        self.device);
    }
    // A gradient with a graph could lead back here, and the cycle would never be freed.
    grad = grad.detach();
    // Backward adds to it in place.
    if (impl(grad).overlaps_itself() || impl(grad).read_only) grad = grad.clone();
  }
  Leaf& leaf = own_leaf(self);
  const std::lock_guard lock(leaf.mutex);
  // Swapped, so that the old one, which may have a deleter, is freed after the lock is released.
  std::swap(leaf.grad, grad);
}

}  // namespace weft
