#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/named_tensors.h"
#include "weft/core/tensor.h"

namespace weft::detail {

/// What an optimiser remembers of one parameter. The tensors are absent until its first step.
struct ParameterState {
  int64_t steps = 0;
  std::array<Tensor, 3> moments;
};

struct OptimizerAccess;

}  // namespace weft::detail

namespace weft::optim {

/// Parameters with options of their own. An option that is left out is the optimiser's:
///
///     AdamW adamw({{.params = matrices}, {.params = biases, .weight_decay = 0}}, {.lr = 3e-4});
///
/// The fields serve every optimiser, so here `momentum` comes before RMSprop's `alpha`.
struct ParamGroup {
  detail::ByName _{};
  std::vector<Tensor> params{};
  std::optional<double> lr{};
  std::optional<double> momentum{};
  std::optional<double> dampening{};
  std::optional<std::pair<double, double>> betas{};
  std::optional<double> alpha{};
  std::optional<double> eps{};
  std::optional<double> weight_decay{};
  std::optional<bool> nesterov{};
  std::optional<bool> centered{};
  std::optional<bool> amsgrad{};
  std::optional<bool> maximize{};
  /// The rate that schedules start from. The first one sets it to `lr`.
  std::optional<double> initial_lr{};
};

/// The base of the optimisers. It holds handles to the parameters, so it stays valid when their
/// module is moved, converted or loaded.
class WEFT_API Optimizer {
 public:
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  /// Updates, in place, each parameter that has a `grad()`.
  virtual void step() = 0;

  /// Drops every parameter's `grad()`.
  void zero_grad();

  /// The learning rate of a group.
  [[nodiscard]] double lr(size_t group = 0) const;
  /// Sets the rate of every group, or of one.
  void set_lr(double lr, std::optional<size_t> group = {});

  /// Those of all the groups, in order.
  [[nodiscard]] const std::vector<Tensor>& parameters() const { return parameters_; }

  /// Each has every option that this optimiser takes.
  [[nodiscard]] const std::vector<ParamGroup>& param_groups() const { return groups_; }
  void add_param_group(ParamGroup group);

  /// The groups' options and the parameters' state, which is not copied. Keys are PyTorch's, joined
  /// by dots: `param_groups.0.lr`, `state.3.exp_avg`.
  [[nodiscard]] virtual NamedTensors state_dict() const;
  /// Takes the state and the options, matching parameters by position. If they do not fit, it
  /// throws and changes nothing.
  virtual void load_state_dict(const NamedTensors& state);

 protected:
  /// Throws, in the optimiser's `name`, unless `parameters` is one or more distinct leaves.
  Optimizer(std::string_view name, std::vector<Tensor> parameters, double lr);
  /// `defaults` has a value for `lr`, and for each other option that the optimiser takes.
  Optimizer(std::string_view name, std::vector<ParamGroup> groups, ParamGroup defaults);
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(Optimizer&&) = default;

 private:
  friend struct detail::OptimizerAccess;

  std::string name_;
  ParamGroup defaults_;
  std::vector<ParamGroup> groups_;
  std::vector<Tensor> parameters_;
  std::vector<detail::ParameterState> states_;
};

}  // namespace weft::optim
