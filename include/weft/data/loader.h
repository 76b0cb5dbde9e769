#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "weft/core/named_tensors.h"
#include "weft/core/tensor.h"
#include "weft/data/dataset.h"
#include "weft/data/transforms.h"

namespace weft::data {

struct LoaderOptions {
  detail::ByName _{};
  bool shuffle = false;            ///< Draws a new order for each epoch.
  bool drop_last = false;          ///< Leaves out a last batch that is not full.
  std::optional<Device> device{};  ///< Moves each batch there. `DeviceScope` does not.
  /// Applied to each batch in turn, before it moves.
  std::vector<Transform> transforms{};
  /// How many batches a thread of its own makes ahead of the loop. The batches are the same.
  int prefetch = 0;
  /// Decides the orders and the transforms' draws. By default it is drawn from the default
  /// generator when the loader is built, if it shuffles or has transforms.
  std::optional<uint64_t> seed{};
  /// Each step cuts the next `world_size` batches from the order, and this loader gets the one at
  /// `rank`. All the ranks need the same seed.
  int rank = 0;
  int world_size = 1;
};

/// Cuts a data set into batches. Each loop over it is one epoch:
///
///     for (int64_t epoch = loader.epoch(); epoch < 10; ++epoch)
///       for (const auto& batch : loader) train(batch[0], batch[1]);
///
/// After `load_state_dict`, these loops carry on from the batch after the one that was saved at.
class WEFT_API Loader {
  struct State;
  class Pass;

 public:
  /// What an `Iterator` equals once its epoch is over.
  struct End {};

  /// Gives each batch once, as one tensor per field.
  class WEFT_API Iterator {
   public:
    using value_type = std::vector<Tensor>;
    using difference_type = std::ptrdiff_t;

    Iterator(Iterator&& other) noexcept;
    Iterator& operator=(Iterator&& other) noexcept;
    ~Iterator();

    [[nodiscard]] const std::vector<Tensor>& operator*() const { return batch_; }
    Iterator& operator++();
    void operator++(int) { ++*this; }
    [[nodiscard]] bool operator==(End /*end*/) const { return pass_ == nullptr; }

   private:
    friend class Loader;

    explicit Iterator(std::unique_ptr<Pass> pass);

    std::unique_ptr<Pass> pass_;
    std::vector<Tensor> batch_;
  };

  template <Dataset Examples>
  Loader(Examples dataset, int64_t batch_size, const LoaderOptions& options = {})
      : Loader(batch_size, options, detail::SharedDataset::of(std::move(dataset))) {}
  Loader(Loader&&) = default;
  Loader& operator=(Loader&&) = default;

  /// Batches in a whole epoch, which is the same on every rank.
  [[nodiscard]] int64_t size() const;

  /// The epoch of the loop that is running, or else of the next one, from 0.
  [[nodiscard]] int64_t epoch() const;

  /// The batch that the loops will be given next. It changes no state, whereas `*begin()` uses up
  /// an epoch. Throws inside a loop over this loader.
  [[nodiscard]] std::vector<Tensor> peek() const;

  /// Starts an epoch, or the rest of a loaded one. A loop that is left early ends its epoch, so to
  /// pause partway through one, save before the `break`.
  [[nodiscard]] Iterator begin();
  [[nodiscard]] static End end() { return {}; }

  /// The seed, and how many epochs and examples the loops have been given. It is the same on every
  /// rank, and loads into a loader with any batch size, number of ranks and prefetch.
  [[nodiscard]] NamedTensors state_dict() const;
  /// Changes nothing if it throws. A state from the last batch of an epoch leaves that epoch with
  /// an empty loop, so that whatever follows the loop still runs once for it.
  void load_state_dict(const NamedTensors& state);

 private:
  Loader(int64_t batch_size, const LoaderOptions& options, detail::SharedDataset dataset);

  std::shared_ptr<State> state_;
};

}  // namespace weft::data
