#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "weft/core/tensor.h"

namespace weft::detail {

/// What an optimiser remembers of one parameter. The tensors are absent until its first step.
struct ParameterState {
  int64_t steps = 0;
  std::array<Tensor, 2> moments;
};

}  // namespace weft::detail

namespace weft::optim {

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

  /// The learning rate.
  [[nodiscard]] double lr() const { return lr_; }
  void set_lr(double lr);

  [[nodiscard]] const std::vector<Tensor>& parameters() const { return parameters_; }

 protected:
  /// Throws, in the optimiser's `name`, unless `parameters` is one or more distinct leaves.
  Optimizer(std::string_view name, std::vector<Tensor> parameters, double lr);
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(Optimizer&&) = default;

 private:
  std::vector<Tensor> parameters_;
  double lr_;
};

}  // namespace weft::optim
