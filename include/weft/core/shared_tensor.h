#pragma once

#include <memory>

#include "weft/core/tensor.h"

namespace weft {

/// A tensor behind a readers-writer lock, for values that one thread updates while others use them.
/// Copies share the tensor and the lock. A handle taken from a guard must not outlive the guard;
/// `clone()` it to keep the values.
///
/// If an exception ends a write guard, the values may be half written. Later guards are then
/// `poisoned()`, and give the tensor only through `recover()`.
class WEFT_API SharedTensor {
  struct State;

 public:
  /// Takes the values, cut from the graph. It copies them unless `tensor` is their only owner.
  explicit SharedTensor(Tensor tensor);
  // Declared so that a move copies, and no handle is ever empty.
  SharedTensor(const SharedTensor&) = default;
  SharedTensor& operator=(const SharedTensor&) = default;

  /// Holds the lock beside other readers. A write through its tensor throws.
  class WEFT_API ReadGuard {
   public:
    ~ReadGuard();
    ReadGuard(const ReadGuard&) = delete;
    ReadGuard& operator=(const ReadGuard&) = delete;

    [[nodiscard]] bool poisoned() const;
    /// The tensor. It throws if the guard is poisoned, and so does `->`.
    const Tensor& operator*() const;
    const Tensor* operator->() const { return &**this; }
    /// The tensor as the last writer left it.
    [[nodiscard]] const Tensor& recover() const { return tensor_; }

   private:
    friend class SharedTensor;
    explicit ReadGuard(std::shared_ptr<State> state);

    std::shared_ptr<State> state_;
    Tensor tensor_;
  };

  /// Holds the lock alone.
  class WEFT_API WriteGuard {
   public:
    ~WriteGuard();
    WriteGuard(const WriteGuard&) = delete;
    WriteGuard& operator=(const WriteGuard&) = delete;

    [[nodiscard]] bool poisoned() const;
    /// The tensor. It throws if the guard is poisoned, and so does `->`.
    Tensor& operator*() const;
    Tensor* operator->() const { return &**this; }
    /// The tensor as the last writer left it, for repair. This clears the poison.
    Tensor& recover() const;

   private:
    friend class SharedTensor;
    explicit WriteGuard(std::shared_ptr<State> state);

    std::shared_ptr<State> state_;
    int exceptions_before_;
  };

  /// Waits until nothing writes. Throws if that would wait for a guard of this same thread.
  [[nodiscard]] ReadGuard read() const { return ReadGuard(state_); }
  /// Waits until nothing reads or writes. It throws as `read` does.
  [[nodiscard]] WriteGuard write() const { return WriteGuard(state_); }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace weft
