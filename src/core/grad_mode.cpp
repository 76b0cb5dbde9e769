#include "weft/core/grad_mode.h"

#include <utility>

#include "core/thread_state.h"

namespace weft {

bool is_grad_enabled() { return thread_state.grad_enabled; }

NoGrad::NoGrad() : previous_(std::exchange(thread_state.grad_enabled, false)) {}
NoGrad::~NoGrad() { thread_state.grad_enabled = previous_; }

EnableGrad::EnableGrad(bool enabled)
    : previous_(std::exchange(thread_state.grad_enabled, enabled)) {}
EnableGrad::~EnableGrad() { thread_state.grad_enabled = previous_; }

}  // namespace weft
