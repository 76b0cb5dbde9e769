#pragma once

#include <array>
#include <map>

#include "backends/cuda/gpu.h"

// What a library keeps between calls. A device's launch mutex guards all that is its own.
namespace weft::cuda {

/// The one `State` of this device, made from it on first use and never destroyed.
template <class State>
[[nodiscard]] State& state_of(const Gpu& gpu) {
  static constinit std::array<State*, UINT8_MAX + 1> states{};
  State*& state = states[gpu.index()];
  if (state == nullptr) state = new State(gpu);
  return *state;
}

template <class Key, class Plan>
class PlanCache {
 public:
  /// The plan for `key`, from `make()` if there is none yet. It lasts until the next call.
  template <class Make>
  [[nodiscard]] Plan& find(const Key& key, const Make& make) {
    if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
    if (plans_.size() == most_plans) plans_.clear();
    return plans_.emplace(key, make()).first->second;
  }

 private:
  /// More than a model has. Only shapes that keep changing, as lengths of text do, get there.
  static constexpr size_t most_plans = 4096;

  std::map<Key, Plan> plans_;
};

}  // namespace weft::cuda
