#include "training.h"

namespace demo {

using namespace weft;

void train(nn::Layer& net, const data::LabeledImages& examples, const Flags& flags, Device device) {
  constexpr double first_lr = 3e-3;
  optim::Adam adam(net.parameters(), {.lr = first_lr});
  data::Loader loader(examples, flags.batch_size, {.shuffle = true, .device = device});
  ProgressBar progress(examples.size(), {.unit = "images", .epochs = flags.epochs});

  const auto steps = static_cast<double>(flags.epochs * loader.size());
  double step = 0;
  net.train();
  for (int epoch = 0; epoch < flags.epochs; ++epoch) {
    for (const auto& batch : loader) {
      // A rate that falls to zero lets the weights settle, so the result depends less on the seed.
      adam.set_lr(first_lr * (1 - (step++ / steps)));
      adam.zero_grad();
      const Tensor loss = cross_entropy(net(to_unit_float(batch[0])), batch[1]);
      loss.backward();
      adam.step();
      progress.update(batch[1].size(0), {{"loss", loss.item<double>()}});
    }
  }
}

ConfusionMatrix evaluate(nn::Layer& net, const data::LabeledImages& examples, int64_t classes,
                         Device device) {
  const NoGrad no_grad;
  net.eval();
  ConfusionMatrix matrix(classes);
  for (const auto& batch : data::Loader(examples, 500, {.device = device})) {
    matrix.add(batch[1], argmax(net(to_unit_float(batch[0])), 1));
  }
  return matrix;
}

}  // namespace demo
