#pragma once

#include <optional>

#include "core/thread_state.h"

namespace weft::data {

/// The calling thread's modes that change what ops return, so that a user's function gives the same
/// results on another thread.
struct InheritedModes {
  class Scope;

  void apply() const {
    thread_state.default_device = default_device;
    thread_state.autocast = autocast;
    thread_state.grad_enabled = grad_enabled;
  }

  Device default_device = thread_state.default_device;
  std::optional<DType> autocast = thread_state.autocast;
  bool grad_enabled = thread_state.grad_enabled;
};

class InheritedModes::Scope {
 public:
  explicit Scope(const InheritedModes& modes) { modes.apply(); }
  ~Scope() { previous_.apply(); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 private:
  InheritedModes previous_;
};

}  // namespace weft::data
