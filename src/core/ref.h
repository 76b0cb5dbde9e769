#pragma once

#include <atomic>
#include <utility>

#include "core/blocks.h"

namespace weft {

/// A base for objects that count their own owners. A new one has one.
class Counted : public Pooled {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

  [[nodiscard]] int owners() const { return owners_.load(std::memory_order_acquire); }
  void add_owner() { owners_.fetch_add(1, std::memory_order_relaxed); }
  /// True for the last owner. An only owner has nobody to race with, and skips the locked step.
  [[nodiscard]] bool drop_owner() {
    return owners() == 1 || owners_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

 private:
  std::atomic<int> owners_ = 1;
};

/// An owning pointer to a `Counted`, whose `destroy()` the last owner calls.
template <class T>
class Ref {
 public:
  Ref() = default;
  /// Adopts a new object.
  explicit Ref(T* object) : object_(object) {}
  Ref(const Ref& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) object_->add_owner();
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr && object_->drop_owner()) object_->destroy();
  }

  /// Becomes one more owner of an object that has some.
  [[nodiscard]] static Ref share(T& object) {
    object.add_owner();
    return Ref(&object);
  }

  [[nodiscard]] T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

}  // namespace weft
