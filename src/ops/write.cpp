// Writes in place. Autograd follows them by one rule: the written tensor's base becomes a scatter
// of the new values into the old base, and each view of that base is then taken from it anew.

#include "ops/write.h"

#include "core/dtype.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/conversion.h"
#include "ops/creation.h"
#include "weft/core/grad_mode.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

/// Any view, as a place in its base. It applies to every tensor that has the base's layout.
struct Region {
  static constexpr std::string_view name = "view";
  Layout base;
  Alias place;

  static Region of(const TensorImpl& view, const TensorImpl& base) {
    return {base, {view, view.offset - base.offset}};
  }

  [[nodiscard]] Alias infer(Inputs /*in*/) const { return place; }

  void derive(Backward& b) const {
    // Entries that `expand` repeated are one element of the base.
    Region distinct = *this;
    Dims repeated;
    for (int d = 0; d < place.layout.rank(); ++d) {
      if (place.layout.strides[d] != 0 || place.layout.shape[d] <= 1) continue;
      repeated.push_back(d);
      distinct.place.layout.shape[d] = 1;
    }
    const Tensor& g = b.gradient();
    Tensor whole = zeros_in(base, g.device());
    apply(distinct, whole).copy_(repeated.empty() ? g : sum(g, repeated, {.keepdim = true}));
    b.give(0, std::move(whole));
  }
};

/// base, [values] -> the base with a region replaced. It is recorded around a write that has run.
struct Overwrite {
  std::string_view name;
  Region region;

  [[nodiscard]] static NoResult infer(Inputs /*in*/) { return {}; }
  [[nodiscard]] static kernel::Copy kernel(Inputs /*in*/) { return {}; }

  void derive(Backward& b) const {
    if (same_order(region.place.layout, region.base)) {
      if (b.needs(0)) {
        const Tensor zero = zeros_in({{}, {}, region.base.dtype}, b.gradient().device());
        b.give(0, zero.expand(region.base.shape));
      }
      if (b.needs(1)) b.give(1, std::move(b.gradient()));
      return;
    }
    Tensor g = std::move(b.gradient());
    const bool may_zero = !b.needs(0) || (!is_grad_enabled() && impl(g).is_sole_owner());
    if (!may_zero || !same_order(impl(g), region.base))
      g = apply(Copy{name, region.base}, std::move(g));
    if (b.needs(1)) b.give(1, apply(region, g).clone());
    if (b.needs(0)) {
      apply(region, g).zero_();
      b.give(0, std::move(g));
    }
  }
};

void renew_view(const Tensor& view) {
  const EnableGrad recording;
  TensorImpl& inside = impl(view);
  const TensorImpl& base = impl(inside.base);
  const Tensor fresh = apply(Region::of(inside, base), inside.base);
  inside.history = impl(fresh).history;
  inside.requires_grad = impl(fresh).requires_grad;
  inside.rewrites = base.rewrites;
}

/// The tensor whose history a write to `destination` changes.
const Tensor& base_or_self(const Tensor& destination) {
  return impl(destination).is_view() ? impl(destination).base : destination;
}

void check_trackable(std::string_view op, const TensorImpl& destination, const TensorImpl& base) {
  if (base.requires_grad && leaf_of(base) != nullptr) {
    fail<AutogradError>(
        "{}: cannot write to a leaf that requires a gradient, or to a view of one; "
        "write under NoGrad, or to a clone()",
        op);
  }
  if (destination.is_untracked_view) {
    fail<AutogradError>(
        "{}: cannot track a write to a view that was taken under NoGrad; "
        "take the view and write to it in the same mode",
        op);
  }
  if (base.overlaps_itself()) {
    fail<AutogradError>(
        "{}: cannot track a write into shape {} with strides {}, whose elements share memory; "
        "clone() it first",
        op, base.shape, base.strides);
  }
}

}  // namespace

void overwrite(std::string_view op, const Tensor& destination, const Tensor& values,
               FunctionRef<void()> perform) {
  if (!is_tracked_write(destination, values)) {
    perform();
    return;
  }
  const Tensor& base = base_or_self(destination);
  check_trackable(op, impl(destination), impl(base));
  const Overwrite scatter{op, Region::of(impl(destination), impl(base))};
  const Ref<OpNode> node = OpNode::start(ErasedOp(scatter), std::array{base, values}, {&base, 1});
  perform();
  if (!node) return;
  node->finish({&base, 1});
  ++impl(base).rewrites;
  impl(base).renew_view = renew_view;
}

void fill(std::string_view op, const Tensor& destination, Scalar value) {
  const TensorImpl& target = impl(destination, op);
  require_representable(op, value, target.dtype);
  overwrite(op, destination, {}, [&] {
    apply_into(destination, Source<kernel::Fill>{op, target, target.device, {value}});
  });
}

Tensor constant(std::string_view op, Scalar value, DType dtype, Device device) {
  require_representable(op, value, dtype);
  return apply(Source<kernel::Fill>{op, {{}, {}, dtype}, device, {value}});
}

Tensor values_for(std::string_view op, const Tensor& destination, Operand value) {
  const View& target = impl(destination, op);
  const Tensor values = unwrap(std::move(value));
  if (!impl(values, op).is_number) return values.to(target.device, target.dtype);
  const Scalar number =
      visit_dtype(values.dtype(), [&]<class T>() { return Scalar(*impl(values).as<T>()); });
  return constant(op, number, target.dtype, target.device);
}

bool is_tracked_write(const Tensor& destination, const Tensor& source) {
  return is_grad_enabled() && is_floating_point(destination.dtype()) &&
         (destination.requires_grad() || impl(base_or_self(destination)).requires_grad ||
          (source.defined() && source.requires_grad()));
}

const Tensor& write(std::string_view op, const Tensor& destination, const Tensor& values) {
  const TensorImpl& target = impl(destination, op);
  const Tensor source =
      impl(values, op).device == target.device ? values : values.to(target.device);
  overwrite(op, destination, source, [&] { apply_into(destination, Copy{op, target}, source); });
  return destination;
}

const Tensor& Tensor::copy_(const Tensor& source) const& { return write("copy_", *this, source); }

const Tensor& Tensor::fill_(Scalar value) const& {
  fill("fill_", *this, value);
  return *this;
}

}  // namespace weft
