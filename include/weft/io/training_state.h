#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/random.h"
#include "weft/io/files.h"
#include "weft/nn/module.h"
#include "weft/ops/creation.h"

namespace weft {

namespace data {
class Loader;
}

namespace detail {

template <class T>
concept Stateful = requires(T& object, const NamedTensors& state) {
  { object.state_dict() } -> std::convertible_to<NamedTensors>;
  object.load_state_dict(state);
};

struct TrainingStateAccess;

}  // namespace detail

/// Names all that a run needs in order to go on. It borrows each part:
///
///     const TrainingState state{{"model", net}, {"optimizer", adam}, {"loader", loader},
///                               {"step", step}};
///
/// The default generator is always included.
class WEFT_API TrainingState {
 public:
  /// A name, which has no dot, and the thing to save under it.
  class WEFT_API Part {
   public:
    Part(std::string name, nn::Module& module);
    Part(std::string name, Generator& generator);
    /// A tensor of your own, which is loaded in place like a module's.
    Part(std::string name, Tensor& tensor);

    /// An optimiser, a schedule, a scaler, a loader, or your own type with the same two functions.
    /// Its `load_state_dict` should change nothing if it throws. Name a loader itself, and not a
    /// type that wraps it, so that it is loaded after every part that might still refuse.
    template <detail::Stateful T>
      requires(!std::derived_from<T, nn::Module>)
    Part(std::string name, T& object)
        : name_(std::move(name)),
          get_([&object] { return object.state_dict(); }),
          set_([&object](const NamedTensors& state) { object.load_state_dict(state); }),
          is_loader_(std::same_as<T, data::Loader>) {}

    /// A number of your own, such as the step.
    template <class T>
      requires std::is_arithmetic_v<T> && (!std::is_const_v<T>)
    Part(std::string name, T& number) : name_(std::move(name)) {
      // An unsigned number passes through int64 with its bits unchanged.
      using Stored = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
      hold_one(
          [&number] {
            return full({}, static_cast<Stored>(number),
                        {.dtype = dtype_of<Stored>, .device = Device::cpu()});
          },
          [&number](const Tensor& value) {
            number = static_cast<T>(value.item<std::conditional_t<sizeof(T) == 8, Stored, T>>());
          });
    }

   private:
    friend struct detail::TrainingStateAccess;

    void hold_one(std::function<Tensor()> get, std::function<void(const Tensor&)> set);

    std::string name_;
    std::function<NamedTensors()> get_;
    std::function<void(const NamedTensors&)> set_;
    /// Set for a part that can tell beforehand whether `set_` will succeed.
    std::function<void(const NamedTensors&)> check_;
    bool is_loader_ = false;
  };

  TrainingState(std::initializer_list<Part> parts);

  /// For a part that only some runs have.
  void add(Part part);

 private:
  friend struct detail::TrainingStateAccess;

  std::vector<Part> parts_;
};

/// Writes every part to one safetensors file. An earlier file at `path` is replaced in one step,
/// so it stays whole if the process is killed. Gradients are not saved: call it between steps.
/// While a `dist::DistributedDataParallel` exists, only rank 0 writes. A name that ends in .pt,
/// .pth, .npy or .npz is refused, on every rank.
WEFT_API void save_checkpoint(const TrainingState& state, const std::string& path,
                              const SaveOptions& options = {});

struct LoadCheckpointOptions {
  detail::ByName _{};
  bool strict = true;  ///< Whether it is an error for the file to have a part that is not named.
};

/// Restores every part. If the file does not fit, or is of a later format, it throws `IoError` and
/// changes nothing.
WEFT_API void load_checkpoint(const TrainingState& state, const std::string& path,
                              const LoadCheckpointOptions& options = {});

}  // namespace weft
