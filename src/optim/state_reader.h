#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "core/misfit.h"
#include "weft/core/named_tensors.h"

// Plain values as the tensors of a state dict, and back.
namespace weft::optim {

// On the CPU, and in a dtype that loses nothing.
[[nodiscard]] Tensor stored(double value);
[[nodiscard]] Tensor stored(int64_t value);
[[nodiscard]] Tensor stored(bool value);
[[nodiscard]] Tensor stored(std::pair<double, double> value);

/// Takes values out of a state dict, and notes all that does not fit for one error at the end.
class StateReader {
 public:
  /// `owner` names what the state is for.
  StateReader(std::string owner, const NamedTensors& state)
      : owner_(std::move(owner)), state_(state) {}

  /// Absent, unless the state has a tensor of this shape.
  Tensor take(const std::string& key, const Shape& shape);

  // These leave `value` as it is, unless the state has one that fits.
  void read(const std::string& key, double& value);
  void read(const std::string& key, int64_t& value);
  void read(const std::string& key, bool& value);
  void read(const std::string& key, std::pair<double, double>& value);

  /// Throws if a key was missing or misshapen, or was never asked for.
  void finish();

 private:
  std::string owner_;
  const NamedTensors& state_;
  std::set<std::string> asked_;
  Misfit misfit_;
};

}  // namespace weft::optim
