#include "weft/autograd/function.h"

#include <algorithm>

#include "autograd/hooks.h"
#include "core/fail.h"
#include "core/thread_state.h"
#include "dispatch/anomaly.h"
#include "dispatch/graph.h"
#include "ops/creation.h"
#include "weft/core/grad_mode.h"

namespace weft {

struct detail::FunctionAccess {
  static std::vector<bool>& needed(FunctionContext& context) { return context.needed_; }
};

namespace {

using detail::FunctionAccess;
using detail::FunctionPass;
using detail::Tensors;

/// Where `tensor` is in `tensors`, or -1.
int position_in(const Tensors& tensors, const Tensor& tensor) {
  const auto found =
      std::ranges::find_if(tensors, [&](const Tensor& t) { return is_same(t, tensor); });
  return found == tensors.end() ? -1 : static_cast<int>(found - tensors.begin());
}

/// A new handle to `result`; or a copy, if a write to it would also change one of `others`.
Tensor separate(const Tensor& result, const Tensors& others) {
  const auto shares = [&](const Tensor& other) {
    return other.defined() && impl(other).storage.get() == impl(result).storage.get();
  };
  return std::ranges::any_of(others, shares) ? result.detach().clone() : result.detach();
}

class FunctionNode final : public Node {
 public:
  FunctionNode(std::string name, FunctionPass backward, Vector<Edge> edges)
      : name_(std::move(name)), backward_(std::move(backward)) {
    inputs = std::move(edges);
    take_next_sequence();
  }

  void save(const Tensors& tensors, const Tensors& given, const Tensors& results) {
    for (const Tensor& tensor : tensors) {
      saved_.push_back({tensor.defined() ? SavedTensor(impl(tensor)) : SavedTensor(),
                        position_in(given, tensor), position_in(results, tensor)});
    }
  }

  /// Becomes the history of the next output.
  void adopt(const Tensor& output) {
    TensorImpl& inside = impl(output);
    if (is_floating_point(inside.dtype)) {
      inside.history = {Ref<History>::share(*this), static_cast<int>(outputs.size())};
      inside.requires_grad = true;
    }
    outputs.push_back({inside, inside.device});
  }

  [[nodiscard]] std::string_view name() const override { return name_; }

  void backward(const Step& step) override {
    FunctionContext context;
    FunctionAccess::needed(context).assign(step.wanted.begin(), step.wanted.end());
    context.save_for_backward(restored());

    Tensors gradients;
    for (const Output& output : outputs) {
      Tensor& gradient = step.output_gradients[gradients.size()];
      gradients.push_back(gradient.defined()
                              ? safe_to_write(std::move(gradient))
                              : zeros_in(dense_like(output, output.dtype), output.device));
    }

    Tensors results = backward_(context, gradients);
    if (results.size() != inputs.size()) {
      fail<AutogradError>("backward: {} returned {} gradients for its {} inputs", name_,
                          results.size(), inputs.size());
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (step.wanted[i] == 0 || !results[i].defined()) continue;
      const Shape& shape = node_of(inputs[i])->outputs[inputs[i].output].shape;
      if (!broadcasts_to(shape, results[i].shape())) {
        fail<AutogradError>("backward: {} returned a gradient of {} for input {}, which is {}",
                            name_, results[i].shape(), i, shape);
      }
      step.input_gradients[i] = std::move(results[i]);
    }
  }

  void release_saved() override {
    if (saved_.empty()) return;
    released_ = true;
    saved_.clear();
  }

 private:
  struct Saved {
    SavedTensor tensor;
    /// Which input or output it is, or -1.
    int input;
    int output;
  };

  Tensors restored() {
    if (released_) fail_freed(name_);
    Tensors tensors;
    for (const auto& [tensor, input, output] : saved_) {
      Edge history;
      if (input >= 0) {
        history = inputs[input];
      } else if (output >= 0 && is_floating_point(outputs[output].dtype)) {
        history = {Ref<History>::share(*this), output};
      }
      tensors.push_back(tensor.defined() ? tensor.restore(name_, history) : Tensor());
    }
    return tensors;
  }

  std::string name_;
  FunctionPass backward_;
  Vector<Saved> saved_;
  bool released_ = false;
};

}  // namespace

bool FunctionContext::needs_input_grad(size_t input) const {
  if (input >= needed_.size()) {
    fail<IndexError>("needs_input_grad: there is no input {} among {}", input, needed_.size());
  }
  return needed_[input];
}

Tensors detail::apply_erased(std::string name, const FunctionPass& forward, FunctionPass backward,
                             const Tensors& inputs) {
  FunctionContext context;
  std::vector<bool>& needed = FunctionAccess::needed(context);
  Vector<Edge> edges;
  Vector<uint64_t> versions;
  for (const Tensor& input : inputs) {
    edges.push_back(is_grad_enabled() ? edge_of(input) : Edge{});
    needed.push_back(static_cast<bool>(edges.back().target));
    versions.push_back(needed.back() ? impl(input).storage->version() : 0);
  }

  const NoGrad unrecorded;
  const bool watched = thread_state.detects_anomaly && !any_nan(inputs);
  const Tensors results = forward(context, inputs);
  if (watched && any_nan(results)) {
    fail<AutogradError>("{}: made a NaN, from inputs that had none", name);
  }
  for (const Tensor& result : results) {
    if (!result.defined()) fail<AutogradError>("{}: forward returned an undefined tensor", name);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (needed[i] && impl(inputs[i]).storage->version() != versions[i]) {
      fail<AutogradError>(
          "{}: forward wrote to input {}, which is tracked; write to a clone(), and read through "
          "data<const T>() or a const handle",
          name, i);
    }
  }

  Tensors outputs;
  Tensors earlier = inputs;
  for (const Tensor& result : results) {
    outputs.push_back(separate(result, earlier));
    earlier.push_back(result);
  }
  if (std::ranges::count(needed, true) == 0) return outputs;

  const Ref node(new FunctionNode(std::move(name), std::move(backward), std::move(edges)));
  node->save(context.saved_tensors(), inputs, results);
  for (const Tensor& output : outputs) node->adopt(output);
  return outputs;
}

}  // namespace weft
