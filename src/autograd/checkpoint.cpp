// The function is recorded as usual, so its graph is the real one. Only the tensors that its nodes
// save are held back: each node gets a numbered slot, and the first to be read runs the function
// again, to fill all the slots in the same order.

#include "weft/autograd/checkpoint.h"

#include <memory>
#include <mutex>

#include "core/fail.h"
#include "core/random_tape.h"
#include "core/scoped_value.h"
#include "core/thread_state.h"
#include "dispatch/graph.h"
#include "weft/core/autocast.h"
#include "weft/core/grad_mode.h"

namespace weft {
namespace {

using detail::Tensors;

class Checkpoint final : public SaveDiverter, public std::enable_shared_from_this<Checkpoint> {
 public:
  Checkpoint(detail::TensorFunction function, const Tensors& inputs)
      : function_(std::move(function)) {
    for (const Tensor& input : inputs) {
      inputs_.push_back(
          {input.defined() ? SavedTensor(impl(input)) : SavedTensor(), edge_of(input)});
    }
  }

  Tensors run_first(const Tensors& inputs) {
    // Slots hold their tensors until the end, so that both runs reuse the same temporaries.
    tape_.outer = thread_state.random_tape;
    Tensors outputs = run(inputs);
    empty_slots();
    tape_.replays = true;
    return outputs;
  }

  std::unique_ptr<DivertedTensor> divert(SavedTensor tensor, const TensorImpl& values) override {
    const Description found{values.shape, values.dtype, values.storage->version()};
    if (!tape_.replays) {
      slots_.push_back({std::move(tensor), found});
      return std::make_unique<Ticket>(shared_from_this(), slots_.size() - 1);
    }
    if (next_ == slots_.size() || slots_[next_].description != found) fail_differs();
    slots_[next_++].tensor = std::move(tensor);
    // The function may run a backward pass of its own, so the second graph keeps its tensors too.
    return nullptr;
  }

 private:
  struct Input {
    SavedTensor tensor;
    Edge history;
  };

  struct Description {
    Shape shape;
    DType dtype;
    uint64_t version;
    friend bool operator==(const Description&, const Description&) = default;
  };

  struct Slot {
    SavedTensor tensor;
    Description description;
    /// False once its node no longer wants it.
    bool claimed = true;
  };

  class Ticket final : public DivertedTensor {
   public:
    Ticket(std::shared_ptr<Checkpoint> owner, size_t index)
        : owner_(std::move(owner)), index_(index) {}
    ~Ticket() override {
      const std::lock_guard lock(owner_->mutex_);
      Slot& slot = owner_->slots_[index_];
      slot.claimed = false;
      if (owner_->tape_.replays) slot.tensor = {};
    }

    [[nodiscard]] Tensor restore(std::string_view op, const Edge& history) const override {
      const std::lock_guard lock(owner_->mutex_);
      if (!owner_->slots_[index_].tensor.defined()) owner_->run_again();
      return owner_->slots_[index_].tensor.restore(op, history);
    }

   private:
    std::shared_ptr<Checkpoint> owner_;
    size_t index_;
  };

  [[noreturn]] static void fail_differs() {
    fail<AutogradError>(
        "checkpoint: run again for backward, the function saved other tensors than at first; it "
        "must do the same ops each time, and its weights must not be written in between");
  }

  void empty_slots() {
    for (Slot& slot : slots_) slot.tensor = {};
  }

  Tensors run(const Tensors& inputs) {
    const ScopedValue diverted(thread_state.save_diverter, this);
    const ScopedValue taped(thread_state.random_tape, &tape_);
    return function_(inputs);
  }

  void run_again() {
    const EnableGrad recording;
    const DeviceScope scope(device_);
    const Autocast autocast(autocast_dtype_);
    Tensors inputs;
    for (const auto& [tensor, history] : inputs_) {
      inputs.push_back(tensor.defined() ? tensor.restore("checkpoint", history) : Tensor());
    }
    next_ = 0;
    tape_.next = 0;
    try {
      run(inputs);
      if (next_ != slots_.size()) fail_differs();
    } catch (...) {
      // A later pass must not trust half a run.
      empty_slots();
      throw;
    }
    for (Slot& slot : slots_) {
      if (!slot.claimed) slot.tensor = {};
    }
  }

  detail::TensorFunction function_;
  Vector<Input> inputs_;
  Device device_ = default_device();
  DType autocast_dtype_ = get_autocast_dtype();
  /// Guards the rest, since threads may share a retained graph. The function may free its nodes.
  std::recursive_mutex mutex_;
  RandomTape tape_;
  Vector<Slot> slots_;
  size_t next_ = 0;
};

}  // namespace

Tensors detail::checkpoint_erased(TensorFunction function, const Tensors& inputs) {
  if (!is_grad_enabled()) return function(inputs);
  return std::make_shared<Checkpoint>(std::move(function), inputs)->run_first(inputs);
}

}  // namespace weft
