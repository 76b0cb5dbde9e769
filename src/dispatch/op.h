#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/tensor_impl.h"
#include "dispatch/kernels.h"

namespace weft {

/// An op's inputs, as its `infer` and `kernel` see them.
class Inputs {
 public:
  Inputs(std::string_view op, std::span<const Tensor> tensors) : op_(op), tensors_(tensors) {}

  [[nodiscard]] int size() const { return static_cast<int>(tensors_.size()); }
  [[nodiscard]] bool has(int i) const { return i < size() && tensors_[i].defined(); }
  /// Throws if the input is absent.
  [[nodiscard]] const TensorImpl& operator[](int i) const { return impl(tensors_[i], op_); }

 private:
  std::string_view op_;
  std::span<const Tensor> tensors_;
};

/// What `infer` gives for a view: a layout, `offset` elements into the first input.
struct Alias {
  Layout layout;
  int64_t offset = 0;
};

/// What `infer` gives for an op that updates tensors which its caller names.
struct NoResult {};

/// A set of an op's first 32 inputs and of its outputs.
struct Saves {
  uint32_t inputs = 0;
  uint32_t outputs = 0;

  [[nodiscard]] static constexpr Saves input(int i) { return {1U << i, 0}; }
  [[nodiscard]] static constexpr Saves output(int i = 0) { return {0, 1U << i}; }
  friend constexpr Saves operator|(Saves a, Saves b) {
    return {a.inputs | b.inputs, a.outputs | b.outputs};
  }
};

class Backward;

/// An op is a small value that holds its attributes, with these members:
///
///   name                   For errors.
///   infer(Inputs)          Makes every check, and gives the result's `Layout`, an array of them,
///                          an `Alias` or `NoResult`.
///   kernel(Inputs)         The attributes of the kernel to launch. A view has none.
///   derive(Backward&)      The derivative, written in ops; or else `differentiable = false`.
///
/// and, where they apply:
///
///   saves(int input)       What `derive` needs for the gradient of that input.
///   device                 Where the result goes, when the inputs do not say.
///   elementwise = true     It may write into a dying input, and takes 0-d inputs from the host.
template <class T>
concept OpType = requires(const T& op, Inputs inputs) {
  { op.name } -> std::convertible_to<std::string_view>;
  op.infer(inputs);
} && (requires(const T& op, Backward& backward) { op.derive(backward); } || !T::differentiable);

/// The results of one op. Those that it does not have are absent.
using Results = std::array<Tensor, 3>;

/// Any op behind one interface, so that `apply` is compiled once.
class Op : public Pooled {
 public:
  struct Traits {
    std::string_view name;
    std::optional<Device> device;
    bool is_view;
    bool elementwise;
    bool differentiable;
  };

  virtual ~Op() = default;

  /// Makes the results, with no storage yet.
  [[nodiscard]] virtual Results infer(Inputs inputs, Device device) const = 0;
  [[nodiscard]] virtual Kernel kernel(Inputs inputs) const = 0;
  [[nodiscard]] virtual Saves saves(int input) const = 0;
  virtual void derive(Backward& backward) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Op> clone() const = 0;

  const Traits traits;

 protected:
  explicit Op(const Traits& of_op) : traits(of_op) {}
};

template <OpType T>
class ErasedOp final : public Op {
 public:
  explicit ErasedOp(const T& op) : Op(traits_of(op)), op_(op) {}

  [[nodiscard]] Results infer(Inputs inputs, Device device) const override {
    return results_for(op_.infer(inputs), device);
  }

  [[nodiscard]] Kernel kernel([[maybe_unused]] Inputs inputs) const override {
    if constexpr (is_view) {
      return {};
    } else {
      return op_.kernel(inputs);
    }
  }

  [[nodiscard]] Saves saves([[maybe_unused]] int input) const override {
    if constexpr (requires { op_.saves(input); }) return op_.saves(input);
    return {};
  }

  void derive([[maybe_unused]] Backward& backward) const override {
    if constexpr (differentiable) op_.derive(backward);
  }

  [[nodiscard]] std::unique_ptr<Op> clone() const override {
    return std::make_unique<ErasedOp>(op_);
  }

 private:
  static constexpr bool is_view = requires(const T& op, Inputs inputs) {
    { op.infer(inputs) } -> std::same_as<Alias>;
  };
  static constexpr bool differentiable = requires(const T& op, Backward& b) { op.derive(b); };

  static Traits traits_of(const T& op) {
    Traits result{op.name, std::nullopt, is_view, requires {T::elementwise;
  }
  , differentiable
};
if constexpr (requires { op.device; }) result.device = op.device;
return result;
}  // namespace weft

static Results results_for(NoResult /*none*/, Device /*device*/) { return {}; }

static Results results_for(const Layout& layout, Device device) {
  return {unplaced_tensor(layout, device)};
}

static Results results_for(const Alias& view, Device device) {
  Results results = results_for(view.layout, device);
  impl(results[0]).offset = view.offset;
  return results;
}

template <size_t Count>
static Results results_for(const std::array<Layout, Count>& layouts, Device device) {
  Results results;
  static_assert(Count <= results.size());
  for (size_t i = 0; i < Count; ++i) results[i] = unplaced_tensor(layouts[i], device);
  return results;
}

T op_;
}
;

}  // namespace weft
