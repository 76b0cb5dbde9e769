#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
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

template <class T>
concept HasDerivative = requires(const T& op, Backward& backward) { op.derive(backward); };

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
concept OpType = (HasDerivative<T> || !T::differentiable) && requires(const T& op, Inputs inputs) {
  { op.name } -> std::convertible_to<std::string_view>;
  op.infer(inputs);
};

/// The results of one op. Those that it does not have are absent.
using Results = std::array<Tensor, 3>;

/// Any op behind one interface, so that `apply` is compiled once.
class Op : public Pooled {
 public:
  struct Traits {
    std::string_view name;
    /// Null when the inputs decide it.
    const Device* device;
    bool is_view;
    bool elementwise;
    bool differentiable;
  };

  virtual ~Op() = default;

  /// Makes the results, with no storage yet.
  [[nodiscard]] virtual Results infer(const Inputs& inputs, Device device) const = 0;
  [[nodiscard]] virtual Kernel kernel(const Inputs& inputs) const = 0;
  [[nodiscard]] virtual Saves saves(int input) const = 0;
  virtual void derive(Backward& backward) const = 0;
  /// A copy that can outlive the call, for a graph node.
  [[nodiscard]] virtual std::unique_ptr<Op> clone() const = 0;

  const Traits traits;

 protected:
  explicit Op(auto... of_op) : traits{of_op...} {}
};

/// Borrows an op. Copying one that was only just built would stall on the stores that built it.
template <OpType T>
class ErasedOp : public Op {
 public:
  explicit ErasedOp(const T& op)
      : Op(op.name, device_of(op), is_view, is_elementwise, HasDerivative<T>), op_(op) {}

  [[nodiscard]] Results infer(const Inputs& inputs, Device device) const final {
    return results_for(op_.infer(inputs), device);
  }

  [[nodiscard]] Kernel kernel([[maybe_unused]] const Inputs& inputs) const final {
    if constexpr (is_view) {
      return {};
    } else {
      return op_.kernel(inputs);
    }
  }

  [[nodiscard]] Saves saves([[maybe_unused]] int input) const final {
    if constexpr (requires { op_.saves(input); }) return op_.saves(input);
    return {};
  }

  void derive([[maybe_unused]] Backward& backward) const final {
    if constexpr (HasDerivative<T>) op_.derive(backward);
  }

  [[nodiscard]] std::unique_ptr<Op> clone() const final {
    struct Copy {
      T op;
    };
    struct Owner : Copy, ErasedOp {
      explicit Owner(const T& original) : Copy{original}, ErasedOp(Copy::op) {}
    };
    return std::make_unique<Owner>(op_);
  }

 private:
  using Inferred = decltype(std::declval<const T&>().infer(std::declval<Inputs>()));
  static constexpr bool is_view = std::is_same_v<Inferred, Alias>;
  static constexpr bool is_elementwise = requires { T::elementwise; };

  static const Device* device_of([[maybe_unused]] const T& op) {
    if constexpr (requires { op.device; }) return &op.device;
    return nullptr;
  }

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

  const T& op_;
};

}  // namespace weft
