#include "weft/data/loader.h"

#include <algorithm>

#include "core/fail.h"
#include "core/fork.h"
#include "data/epoch.h"
#include "data/prefetcher.h"
#include "data/seed.h"
#include "weft/core/cuda.h"
#include "weft/ops/creation.h"

namespace weft::data {
namespace {

int64_t saved_number(const NamedTensors& state, const std::string& key) {
  if (!state.contains(key)) {
    fail<IndexError>("load_state_dict: there is no \"{}\", so this is not a loader's state", key);
  }
  const Tensor value = state.at(key);
  if (value.numel() != 1 || value.dtype() != int64) {
    fail<ShapeError>("load_state_dict: a loader's \"{}\" is one int64, but this is {} {}", key,
                     value.dtype(), value.shape());
  }
  return value.item<int64_t>();
}

}  // namespace

struct Loader::State {
  /// While a loop runs, the data set is busy on the prefetch thread, and is not asked again.
  [[nodiscard]] int64_t count_examples() const {
    return running ? examples : recipe.dataset.size();
  }

  void start_next_epoch() {
    position = position.next_epoch();
    running = false;
  }

  [[nodiscard]] std::vector<Tensor> moved(std::vector<Tensor> batch) const {
    if (const std::optional<Device> device = recipe.options.device) {
      for (Tensor& field : batch) field = field.to(*device);
    }
    return batch;
  }

  Recipe recipe;
  Position position;
  /// The size of the data set when the epoch began. It may change between epochs.
  int64_t examples = 0;
  /// Whether a loop is under way. If not, the next one starts at `position`.
  bool running = false;
  /// The loop that moves `position`: of nested ones, the newest.
  const Pass* leader = nullptr;
};

/// One loop over a loader.
class Loader::Pass {
 public:
  explicit Pass(std::shared_ptr<State> state) : state_(std::move(state)) {
    if (state_->running) state_->start_next_epoch();
    start();
  }
  ~Pass() {
    forget_inherited_prefetcher();
    if (!leads()) return;
    state_->leader = nullptr;
    if (state_->running) state_->start_next_epoch();
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  /// Returns false at the end of the epoch.
  bool fetch(std::vector<Tensor>& batch) {
    forget_inherited_prefetcher();
    // A state was loaded in the loop's body.
    if (leads() && !state_->running) start();
    if (step_ == epoch_->steps()) {
      if (leads()) state_->start_next_epoch();
      return false;
    }
    batch = state_->moved(prefetcher_ ? prefetcher_->take() : epoch_->batch(step_));
    ++step_;
    if (leads()) state_->position.given = epoch_->given_before(step_);
    return true;
  }

 private:
  [[nodiscard]] bool leads() const { return state_->leader == this; }

  /// A forked child lacks its thread, so it can neither use the prefetcher nor destroy it.
  void forget_inherited_prefetcher() {
    if (std::exchange(fork_depth_, fork_depth()) == fork_depth()) return;
    [[maybe_unused]] const Prefetcher* const abandoned = prefetcher_.release();
  }

  /// From pinned memory, the loop's thread only has to queue an upload.
  [[nodiscard]] std::vector<Tensor> ready_to_move(std::vector<Tensor> batch) const {
    if (!state_->recipe.options.device.value_or(Device::cpu()).is_cuda()) return batch;
    for (Tensor& field : batch) {
      if (field.device().is_cpu() && !field.requires_grad()) field = pin_memory(field);
    }
    return batch;
  }

  void start() {
    prefetcher_.reset();
    if (state_->position.given == 0) state_->examples = state_->recipe.dataset.size();
    epoch_.emplace(state_->recipe, state_->position, state_->examples);
    step_ = 0;
    if (const int ahead = state_->recipe.options.prefetch; ahead > 0) {
      prefetcher_ = std::make_unique<Prefetcher>(
          [this](int64_t step) { return ready_to_move(epoch_->batch(step)); }, epoch_->steps(),
          ahead);
    }
    state_->leader = this;
    state_->running = true;
  }

  std::shared_ptr<State> state_;
  std::optional<Epoch> epoch_;
  std::unique_ptr<Prefetcher> prefetcher_;
  int fork_depth_ = fork_depth();
  int64_t step_ = 0;
};

Loader::Iterator::Iterator(std::unique_ptr<Pass> pass) : pass_(std::move(pass)) { ++*this; }
Loader::Iterator::Iterator(Iterator&& other) noexcept = default;
Loader::Iterator& Loader::Iterator::operator=(Iterator&& other) noexcept = default;
Loader::Iterator::~Iterator() = default;

Loader::Iterator& Loader::Iterator::operator++() {
  // The last batch goes first, so that the next can take its memory while that is still in cache.
  batch_.clear();
  if (pass_ && !pass_->fetch(batch_)) pass_.reset();
  return *this;
}

Loader::Loader(int64_t batch_size, const LoaderOptions& options, detail::SharedDataset dataset) {
  if (batch_size < 1) fail<Error>("Loader: the batch size is {}; it must be 1 or more", batch_size);
  if (options.prefetch < 0) {
    fail<Error>("Loader: prefetch is {}; it must be 0 or more", options.prefetch);
  }
  if (options.rank < 0 || options.rank >= options.world_size) {
    fail<Error>("Loader: rank {} is outside a world of {}; ranks count from 0", options.rank,
                options.world_size);
  }
  for (const Transform& transform : options.transforms) {
    if (!transform) fail<Error>("Loader: one of the transforms is an empty function");
  }
  // No data set is large enough to tell the difference, and a step's size cannot overflow.
  batch_size = std::min(batch_size, INT64_MAX / options.world_size);
  state_ = std::make_shared<State>(
      State{.recipe = {.dataset = std::move(dataset), .batch_size = batch_size, .options = options},
            .position = {.seed = choose_seed(options)}});
}

int64_t Loader::size() const { return state_->recipe.steps_in(state_->count_examples()); }

int64_t Loader::epoch() const { return state_->position.epoch; }

std::vector<Tensor> Loader::peek() const {
  // The data set may be busy on the loop's prefetch thread.
  if (state_->running) fail<Error>("peek: a loop over this loader is running; use its batch");
  const int64_t examples = state_->recipe.dataset.size();
  // A loaded epoch may have no batch left.
  for (const Position start : {state_->position, state_->position.next_epoch()}) {
    const Epoch ahead(state_->recipe, start, examples);
    if (ahead.steps() > 0 && start.given < examples) return state_->moved(ahead.batch(0));
  }
  fail<IndexError>("peek: this loader makes no batch from its {} examples", examples);
}

Loader::Iterator Loader::begin() { return Iterator(std::make_unique<Pass>(state_)); }

NamedTensors Loader::state_dict() const {
  const DeviceScope on_cpu(Device::cpu());
  const auto [seed, epoch, given] = state_->position;
  return {{"seed", tensor(static_cast<int64_t>(seed))},
          {"epoch", tensor(epoch)},
          {"position", tensor(given)},
          {"size", tensor(given > 0 ? state_->examples : state_->count_examples())}};
}

void Loader::load_state_dict(const NamedTensors& state) {
  const Position position{.seed = static_cast<uint64_t>(saved_number(state, "seed")),
                          .epoch = saved_number(state, "epoch"),
                          .given = saved_number(state, "position")};
  const int64_t examples = saved_number(state, "size");
  constexpr int64_t most_epochs = INT64_MAX / 2;
  if (position.epoch < 0 || position.epoch > most_epochs || position.given < 0 ||
      position.given > examples) {
    fail<IndexError>("load_state_dict: no loader is at example {} of {} in epoch {}",
                     position.given, examples, position.epoch);
  }
  if (position.given > 0 && examples != state_->count_examples()) {
    fail<ShapeError>(
        "load_state_dict: the state is from partway through {} examples, but this "
        "loader has {}; resume on the same data set",
        examples, state_->count_examples());
  }
  state_->position = position;
  state_->examples = examples;
  state_->running = false;
}

}  // namespace weft::data
