// weft-fine-tune: gives a published ResNet-18 a new head, and teaches it Fashion-MNIST from a few
// images. First the head learns alone, and then the whole network does.

#include <weft/weft.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "common/command_line.h"
#include "common/message.h"
#include "networks/resnet.h"
#include "pretrained/weights.h"

namespace {

using namespace examples;
using namespace weft;

struct Flags {
  std::string model;
  std::string data = "/usr/share/datasets/fashion-mnist";
  int64_t images = 1000;
  int64_t size = 64;
  int64_t epochs = 2;
  int64_t seed = 0;
};

/// The first images of `set`, enlarged, and in the three normalised channels of ImageNet.
data::TensorDataset prepared(const data::LabeledImages& set, const Flags& flags) {
  const Slice first({}, flags.images);
  const Tensor grey = interpolate(to_unit_float(set.images[first]),
                                  {.size = flags.size, .mode = InterpolateMode::bilinear});
  const Tensor means = tensor({0.485, 0.456, 0.406}).view({3, 1, 1});
  const Tensor deviations = tensor({0.229, 0.224, 0.225}).view({3, 1, 1});
  return {(grey - means) / deviations, set.labels[first]};
}

void train(ResNet& net, optim::Optimizer& optimizer, data::Loader& loader, int64_t epochs) {
  // So few images would spoil the published statistics of the batch norms.
  net.train();
  for (auto* const norm : net.modules<nn::BatchNorm2d>()) norm->eval();

  optim::CosineAnnealingLR schedule(optimizer, epochs * loader.size());
  for (int64_t epoch = 0; epoch < epochs; ++epoch) {
    for (const auto& batch : loader) {
      optimizer.zero_grad();
      cross_entropy(net(batch[0]), batch[1]).backward();
      optimizer.step();
      schedule.step();
    }
  }
}

double percent_right(ResNet& net, const data::TensorDataset& set, Device device) {
  const NoGrad no_grad;
  net.eval();
  double right = 0;
  for (const auto& batch : data::Loader(set, 100, {.device = device})) {
    right += sum(argmax(net(batch[0]), 1) == batch[1]).item();
  }
  return 100 * right / static_cast<double>(set.size());
}

void run(const Flags& flags, Device device) {
  const auto [train_images, test_images] = data::load_mnist(flags.data);
  if (std::min(train_images.size(), test_images.size()) == 0) fail(flags.data, " has no images");
  manual_seed(flags.seed);
  data::Loader loader(prepared(train_images, flags), 25, {.shuffle = true, .device = device});
  const data::TensorDataset test_set = prepared(test_images, flags);

  ResNet net;
  net.load_state_dict(load_weights(flags.model));
  net.requires_grad_(false);
  net.fc = nn::Linear(net.fc.in_features(), amax(train_images.labels).item<int64_t>() + 1);
  net.to(device);

  optim::AdamW head_alone(net.fc.parameters(), {.lr = 1e-2});
  train(net, head_alone, loader, flags.epochs);
  std::cout << std::fixed << std::setprecision(1)
            << "Test accuracy with a new head: " << percent_right(net, test_set, device) << "%\n";

  net.requires_grad_(true);
  std::vector<Tensor> backbone;
  for (const auto& [key, parameter] : net.named_parameters()) {
    if (!key.starts_with("fc.")) backbone.push_back(parameter);
  }
  optim::AdamW whole(
      {{.params = backbone, .lr = 1e-4}, {.params = net.fc.parameters(), .lr = 1e-3}});
  train(net, whole, loader, flags.epochs);
  std::cout << "Test accuracy after tuning it all: " << percent_right(net, test_set, device)
            << "%\n";
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  CommandLine line("weft-fine-tune", "Fine-tunes a published ResNet-18 on Fashion-MNIST.");
  line.add("model", flags.model, "A folder with the weights of a ResNet-18 for ImageNet");
  line.add("--data", flags.data, "A folder in MNIST's format, gzipped or not");
  line.add("--images", flags.images, "How many to train on, and how many to test on", 1);
  line.add("--size", flags.size, "The side that images are enlarged to", 1);
  line.add("--epochs", flags.epochs, "Passes over the training images, in each of the two stages",
           1);
  line.add("--seed", flags.seed, "Decides the new head's weights and the order of the images", 0);
  return line.run(argc, argv, [&](Device device) { run(flags, device); });
}
