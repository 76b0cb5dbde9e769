#include "data/epoch.h"

#include "core/random.h"
#include "weft/ops/creation.h"
#include "weft/ops/random.h"

namespace weft::data {
namespace {

Tensor shuffled_order(Position start, int64_t examples) {
  Generator generator(start.seed);
  seek(generator, {.seed = start.seed, .draw = static_cast<uint64_t>(start.epoch)});
  return randperm(examples, {.generator = &generator, .device = Device::cpu()});
}

}  // namespace

int64_t Recipe::steps_in(int64_t examples) const {
  const bool has_short_step = !options.drop_last && examples % step_size() != 0;
  return (examples / step_size()) + (has_short_step ? 1 : 0);
}

Epoch::Epoch(const Recipe& recipe, Position start, int64_t examples)
    : recipe_(&recipe),
      start_(start),
      order_(recipe.options.shuffle ? shuffled_order(start, examples)
                                    : arange(examples, {.device = Device::cpu()})) {
  modes_.default_device = Device::cpu();
}

int64_t Epoch::given_before(int64_t step) const {
  const bool passes_end = step > (order_.numel() - start_.given) / recipe_->step_size();
  return passes_end ? order_.numel() : start_.given + (step * recipe_->step_size());
}

std::vector<Tensor> Epoch::batch(int64_t step) const {
  const InheritedModes::Scope inherited(modes_);
  const LoaderOptions& options = recipe_->options;
  // The ranks' shares are equal, so that the mean of their losses is the step's. To fill them, a
  // short last step runs on into the start of the order.
  const int64_t examples = given_before(step + 1) - given_before(step);
  const int64_t share = (examples + options.world_size - 1) / options.world_size;
  const int64_t first = given_before(step) + (options.rank * share);

  const std::span<const int64_t> order = order_.span<const int64_t>();
  Tensor indices = empty({share}, {.dtype = int64});
  for (size_t place = first; int64_t& index : indices.span<int64_t>()) {
    index = order[place++ % order.size()];
  }
  std::vector<Tensor> fields = recipe_->dataset.get(indices);
  if (options.transforms.empty()) return fields;

  const Generator of_epoch = Generator(start_.seed).fold_in(start_.epoch);
  std::vector<Generator> generators;
  generators.reserve(share);
  for (int64_t i = 0; i < share; ++i) generators.push_back(of_epoch.fold_in(first + i));
  for (const Transform& transform : options.transforms) transform(fields, generators);
  return fields;
}

}  // namespace weft::data
