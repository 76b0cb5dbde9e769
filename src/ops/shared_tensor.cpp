#include "weft/core/shared_tensor.h"

#include <algorithm>
#include <exception>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "ops/ownership.h"

namespace weft {

struct SharedTensor::State {
  void require_clean() const {
    if (poisoned) {
      fail<Error>(
          "SharedTensor: a writer threw while it held the lock, so the values may be half written; "
          "recover() gives them, and on a write guard also clears this");
    }
  }

  /// Notes that this thread is about to wait for a guard, unless it would wait for itself.
  void enter(bool writes) {
    const std::lock_guard lock(holders_mutex);
    const Holder self{std::this_thread::get_id(), writes};
    const auto held = std::ranges::find(holders, self.thread, &Holder::thread);
    if (held != holders.end() && (writes || held->writes)) {
      fail<Error>(
          "SharedTensor: this thread already holds a guard, so {}() would wait for ever; use one "
          "write guard for both",
          writes ? "write" : "read");
    }
    holders.push_back(self);
  }

  void leave() {
    const std::lock_guard lock(holders_mutex);
    holders.erase(std::ranges::find(holders, std::this_thread::get_id(), &Holder::thread));
  }

  struct Holder {
    std::thread::id thread;
    bool writes;
  };

  std::mutex holders_mutex;
  Vector<Holder> holders;
  std::shared_mutex mutex;
  Tensor tensor;
  bool poisoned = false;
};

SharedTensor::SharedTensor(Tensor tensor) : state_(std::make_shared<State>()) {
  state_->tensor = exclusively_owned("SharedTensor", std::move(tensor));
}

SharedTensor::ReadGuard::ReadGuard(std::shared_ptr<State> state) : state_(std::move(state)) {
  state_->enter(false);
  try {
    std::shared_lock lock(state_->mutex);
    tensor_ = state_->tensor.detach();
    impl(tensor_).read_only = true;
    lock.release();
  } catch (...) {
    state_->leave();
    throw;
  }
}

SharedTensor::ReadGuard::~ReadGuard() {
  state_->mutex.unlock_shared();
  state_->leave();
}

bool SharedTensor::ReadGuard::poisoned() const { return state_->poisoned; }

const Tensor& SharedTensor::ReadGuard::operator*() const {
  state_->require_clean();
  return tensor_;
}

SharedTensor::WriteGuard::WriteGuard(std::shared_ptr<State> state)
    : state_(std::move(state)), exceptions_before_(std::uncaught_exceptions()) {
  state_->enter(true);
  state_->mutex.lock();
}

SharedTensor::WriteGuard::~WriteGuard() {
  if (std::uncaught_exceptions() > exceptions_before_) state_->poisoned = true;
  state_->mutex.unlock();
  state_->leave();
}

bool SharedTensor::WriteGuard::poisoned() const { return state_->poisoned; }

Tensor& SharedTensor::WriteGuard::operator*() const {
  state_->require_clean();
  return state_->tensor;
}

Tensor& SharedTensor::WriteGuard::recover() const {
  state_->poisoned = false;
  return state_->tensor;
}

}  // namespace weft
