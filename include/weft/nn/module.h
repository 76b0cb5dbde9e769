#pragma once

#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

#include "weft/core/named_tensors.h"
#include "weft/core/tensor.h"
#include "weft/nn/members.h"

namespace weft::nn {

struct LoadStateDictOptions {
  detail::ByName _{};
  bool strict = true;  ///< Whether a missing or an unexpected key is an error.
};

/// What a `load_state_dict` that is not strict passed over.
struct IncompatibleKeys {
  std::vector<std::string> missing_keys;
  std::vector<std::string> unexpected_keys;
};

/// The base of anything with parameters. Hold them and other modules as plain members, and name
/// them in `members()`. Modules move but do not copy: build a twin, and call `load_state_dict`.
class WEFT_API Module {
 public:
  Module(const Module&) = delete;             // Build another, and call load_state_dict.
  Module& operator=(const Module&) = delete;  // Call load_state_dict(other.state_dict()).
  virtual ~Module() = default;

  /// Shows `m` each parameter, buffer and module that this one holds, and does nothing else.
  virtual void members(Members& m);

  /// The settings that printing shows after the class's name: "in_features=4, bias=true".
  [[nodiscard]] virtual std::string extra_repr() const;

  /// Every parameter, at any depth. A tied one comes once, under its first name.
  [[nodiscard]] std::vector<Tensor> parameters() const;
  [[nodiscard]] NamedTensors named_parameters() const;

  /// Every buffer, persistent or not, under the same rules.
  [[nodiscard]] std::vector<Tensor> buffers() const;
  [[nodiscard]] NamedTensors named_buffers() const;

  /// This module and every one inside it, each before its own. With a `Kind`, only those that are
  /// one: `for (auto* norm : net.modules<nn::BatchNorm2d>()) norm->eval();`
  template <class Kind = Module>
  [[nodiscard]] std::vector<Kind*> modules() {
    std::vector<Kind*> found;
    for (Module* const module : all_modules()) {
      if (auto* const match = dynamic_cast<Kind*>(module)) found.push_back(match);
    }
    return found;
  }

  /// Every parameter and persistent buffer, detached but not copied. A tied one comes under each
  /// name.
  [[nodiscard]] NamedTensors state_dict() const;

  /// Copies `state` into the module's tensors, which keep their dtype and device; one on the meta
  /// device moves to where its values are. One name is enough for a tied tensor. If the keys or
  /// shapes do not fit, it throws with a list of them all, and changes nothing.
  IncompatibleKeys load_state_dict(const NamedTensors& state,
                                   const LoadStateDictOptions& options = {});

  /// Converts in place, so optimisers and ties stay valid. Integer tensors keep their dtype.
  void to(Device device);
  void to(DType dtype);
  void to(Device device, DType dtype);

  /// Drops every parameter's `grad()`.
  void zero_grad();

  /// Says whether the parameters are trained. One that is not drops its `grad()`, and costs no
  /// gradient work or optimiser state. Frozen modules inside are passed over.
  void requires_grad_(bool requires_grad = true);

  /// Sets `is_training()` here and in every module inside, but for frozen ones.
  void train(bool mode = true);
  void eval() { train(false); }
  [[nodiscard]] bool is_training() const { return training_; }

  /// Puts the module in eval mode for good, and makes its tensors read-only where they lie. Any
  /// number of threads may then call it, and gradients still reach its inputs. For a part that is
  /// to be trained later, use `requires_grad_(false)` and `eval()` instead.
  void freeze();
  [[nodiscard]] bool is_frozen() const { return frozen_; }

 protected:
  Module() = default;
  Module(Module&&) = default;
  Module& operator=(Module&&) = default;

 private:
  [[nodiscard]] std::vector<Module*> all_modules();

  bool training_ = true;
  bool frozen_ = false;
};

/// The tree of modules, as PyTorch prints it.
[[nodiscard]] WEFT_API std::string to_string(const Module& module);
WEFT_API std::ostream& operator<<(std::ostream& out, const Module& module);

/// A module from one tensor to another.
class WEFT_API Layer : public Module {
 public:
  virtual Tensor forward(Tensor x) = 0;

  /// Calls `forward`, which may write over `x` if nothing else can see it.
  Tensor operator()(Tensor x);
};

}  // namespace weft::nn
