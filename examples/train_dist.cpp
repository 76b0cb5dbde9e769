// weft-train-dist: trains LeNet-5 on as many ranks as mpirun or srun starts, or on one.

#include <weft/dist.h>
#include <weft/weft.h>

#include <CLI/CLI.hpp>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "common/decimal.h"
#include "demo/model.h"

namespace {

using namespace weft;

struct Flags {
  std::string data = "/usr/share/datasets/fashion-mnist";
  int epochs = 10;
  int batch_size = 120;
  uint64_t seed = 0;
  std::string checkpoint;
  std::string device;
};

/// Several ranks that see one GPU may be seeing the same one, which NCCL refuses.
Device device_for(const Flags& flags) {
  if (flags.device == "cuda" && cuda_device_count() == 0) return Device::cuda();
  const bool may_clash = cuda_device_count() == 1 && dist::get_world_size() > 1;
  const bool on_cpu = flags.device.empty() ? may_clash : flags.device == "cpu";
  return on_cpu ? Device::cpu() : dist::local_device();
}

void train(nn::Layer& net, const data::LabeledImages& set, const Flags& flags) {
  const dist::DistributedDataParallel parallel(net);
  data::Loader loader(set, flags.batch_size / dist::get_world_size(),
                      dist::shard({.shuffle = true, .device = device_for(flags)}));
  constexpr double first_lr = 3e-3;
  optim::Adam adam(net.parameters(), {.lr = first_lr});

  int64_t step = 0;
  const TrainingState state{{"model", net}, {"adam", adam}, {"loader", loader}, {"step", step}};
  if (std::filesystem::exists(flags.checkpoint)) load_checkpoint(state, flags.checkpoint);
  ProgressBar progress(loader.size(), {.epochs = flags.epochs, .initial = step});

  const auto steps = static_cast<double>(flags.epochs * loader.size());
  for (int64_t epoch = loader.epoch(); epoch < flags.epochs; ++epoch) {
    for (const auto& batch : loader) {
      adam.set_lr(first_lr * std::max(0.0, 1 - (static_cast<double>(step++) / steps)));
      adam.zero_grad();
      const Tensor loss = cross_entropy(net(to_unit_float(batch[0])), batch[1]);
      loss.backward();
      adam.step();
      progress.update(1, {{"loss", loss.item<double>()}});
    }
    if (!flags.checkpoint.empty()) save_checkpoint(state, flags.checkpoint);
  }
}

/// The ranks take turns at the batches. A sharded loader would count a few images twice.
double accuracy(nn::Layer& net, const data::LabeledImages& set, Device device) {
  const NoGrad no_grad;
  const Tensor right = zeros({}, {.dtype = int64, .device = device});
  for (int turn = 0; const auto& batch : data::Loader(set, 250, {.device = device})) {
    if (turn++ % dist::get_world_size() != dist::get_rank()) continue;
    right.add_(sum(argmax(net(to_unit_float(batch[0])), 1) == batch[1]));
  }
  return dist::all_reduce(right).item<double>() / static_cast<double>(set.size());
}

void run(const Flags& flags) {
  dist::init_process_group();
  const int ranks = dist::get_world_size();
  if (flags.batch_size % ranks != 0) {
    throw std::runtime_error("--batch-size is " + std::to_string(flags.batch_size) + ", which " +
                             std::to_string(ranks) + " ranks cannot share equally");
  }
  const auto [train_set, test_set] = data::load_mnist(flags.data);
  if (train_set.size() == 0 || test_set.size() == 0) {
    throw std::runtime_error(flags.data + " needs at least one training and one test image");
  }

  manual_seed(flags.seed);
  demo::LeNet5 net({train_set.images.size(2), train_set.images.size(3)},
                   1 + amax(train_set.labels).item<int64_t>());
  net.to(device_for(flags));
  train(net, train_set, flags);

  const double percent = 100 * accuracy(net, test_set, device_for(flags));
  if (dist::get_rank() == 0) std::printf("Test accuracy: %.2f%% (ranks: %d)\n", percent, ranks);
}

}  // namespace

int main(int argc, char** argv) try {
  Flags flags;
  CLI::App app("Trains LeNet-5 on several ranks: mpirun -n 2 --bind-to none weft-train-dist",
               "weft-train-dist");
  app.option_defaults()->always_capture_default();
  const CLI::Validator positive = CLI::Range(1, INT_MAX).description("");
  app.add_option("--data", flags.data, "A folder in MNIST's format, gzipped or not");
  app.add_option("--epochs", flags.epochs, "Passes over the training images")
      ->transform(examples::decimal())
      ->check(positive);
  app.add_option("--batch-size", flags.batch_size, "Images in each step, over all the ranks")
      ->transform(examples::decimal())
      ->check(positive);
  app.add_option("--seed", flags.seed, "Decides the first weights and the order of the images")
      ->transform(examples::decimal());
  app.add_option("--checkpoint", flags.checkpoint,
                 "A file to write after each epoch, and to resume from if it exists");
  app.add_option("--device", flags.device, "By default cuda, if each rank is sure of its own GPU")
      ->check(CLI::IsMember({"cpu", "cuda"}));
  CLI11_PARSE(app, argc, argv);
  run(flags);
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft-train-dist: %s\n", error.what());
  return EXIT_FAILURE;
}
