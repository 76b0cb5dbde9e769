#pragma once

#include <map>

#include "core/function_ref.h"
#include "core/random_tape.h"
#include "dispatch/observer.h"
#include "nn/member_visitor.h"

namespace weft::nn {

/// A run of a model that leaves no mark: its members are swapped for stand-ins, and its random
/// draws come from no generator.
class Rehearsal : public OpObserver {
 public:
  Rehearsal() = default;
  virtual ~Rehearsal() = default;

  using StandIn = FunctionRef<Tensor(const detail::MemberVisitor::Entry& member)>;

  /// Calls `body` under grad mode, and then gives the model back its own tensors. Tied members
  /// share one stand-in.
  void run(Module& model, StandIn stand_in, FunctionRef<void()> body);

  /// Takes the place of each `layer(x)`.
  virtual Tensor forward(Layer& layer, Tensor x) { return layer.forward(std::move(x)); }

  Results dispatch(const Op& op, std::span<Tensor> inputs,
                   std::span<const Tensor> destinations) override;
  void launch(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
              std::span<const Tensor> outputs) override;
  void derive(std::string_view /*op*/, FunctionRef<void()> step) override { step(); }

 protected:
  /// The stand-in of a tensor, or else an absent one.
  [[nodiscard]] Tensor stand_in_for(const Tensor& original) const;

 private:
  std::map<const TensorImpl*, Tensor> stand_ins_;
  RandomTape tape_;
};

}  // namespace weft::nn
