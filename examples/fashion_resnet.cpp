// weft-fashion-resnet: trains a small ResNet on Fashion-MNIST, and tests it once at the end.

#include <weft/weft.h>

#include <iomanip>
#include <iostream>

#include "common/command_line.h"
#include "common/message.h"
#include "common/schedule.h"
#include "networks/resnet.h"

namespace {

using namespace examples;
using namespace weft;

constexpr int64_t classes = 10;

struct Flags {
  std::string data = "/usr/share/datasets/fashion-mnist";
  int64_t epochs = 4;
  int64_t batch_size = 128;
  int64_t seed = 0;
};

/// It pools at once, so all but one convolution work on a quarter of the pixels or fewer.
nn::Sequential small_resnet() {
  return {nn::Conv2d(1, 32, 3, {.padding = 1, .bias = false}),
          nn::MaxPool2d(2),
          nn::BatchNorm2d(32),
          nn::ReLU(),
          ResidualBlock(32, 32, 1),
          ResidualBlock(32, 64, 2),
          nn::Flatten(),
          nn::Linear(64 * 7 * 7, classes)};
}

void train(nn::Layer& net, const data::LabeledImages& set, const Flags& flags, Device device) {
  data::Loader loader(set, flags.batch_size, {.shuffle = true, .device = device});
  optim::AdamW adamw(net.parameters(), {.lr = 4e-3, .weight_decay = 0.1});
  optim::LambdaLR schedule = rise_and_fall(adamw, flags.epochs * loader.size());
  ProgressBar progress(set.size(), {.unit = "images", .epochs = flags.epochs});

  for (int64_t epoch = 0; epoch < flags.epochs; ++epoch) {
    for (const auto& batch : loader) {
      const Tensor logits = net(to_unit_float(batch[0]));
      const Tensor loss = cross_entropy(logits, batch[1], {.label_smoothing = 0.1});
      adamw.zero_grad();
      loss.backward();
      adamw.step();
      schedule.step();
      progress.update(logits.size(0), {{"loss", loss.item<double>()}});
    }
  }
}

double accuracy(nn::Layer& net, const data::LabeledImages& set, Device device) {
  double right = 0;
  for (const auto& batch : data::Loader(set, 250, {.device = device})) {
    right += sum(argmax(net(to_unit_float(batch[0])), 1) == batch[1]).item<double>();
  }
  return right / static_cast<double>(set.size());
}

void run(const Flags& flags, Device device) {
  const auto [train_set, test_set] = data::load_mnist(flags.data);
  for (const data::LabeledImages& set : {train_set, test_set}) {
    if (set.size() == 0 || set.images.shape() != Shape(set.size(), 1, 28, 28) ||
        amax(set.labels).item<int64_t>() >= classes) {
      fail(flags.data, " should have images of 28 by 28, in at most ", classes, " classes");
    }
  }
  manual_seed(flags.seed);
  nn::Sequential net = small_resnet();
  net.to(device);
  train(net, train_set, flags, device);
  net.freeze();
  std::cout << "Test accuracy: " << std::fixed << std::setprecision(2)
            << 100 * accuracy(net, test_set, device) << "% of " << test_set.size() << " images\n";
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  CommandLine line("weft-fashion-resnet", "Trains a small ResNet on Fashion-MNIST, and tests it.");
  line.add("--data", flags.data, "A folder in MNIST's format, gzipped or not");
  line.add("--epochs", flags.epochs, "Passes over the training images", 1);
  line.add("--batch-size", flags.batch_size, "Images in each step", 1);
  line.add("--seed", flags.seed, "Decides the first weights and the order of the images", 0);
  return line.run(argc, argv, [&](Device device) { run(flags, device); });
}
