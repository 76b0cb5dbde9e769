#include "models.h"

namespace bench {
namespace {

namespace nn = weft::nn;
using reference::Array;
using reference::Formula;

// Each layer's weight is followed by its bias.
Formula plain_mlp(Array x, const Model::Arrays& parameters) {
  for (size_t i = 0;; i += 2) {
    Formula y = add(linear(x, parameters[i]), parameters[i + 1]);
    if (i + 2 == parameters.size()) return y;
    x = relu(y);
  }
}

Formula plain_lenet5(Array x, const Model::Arrays& parameters) {
  for (const size_t i : {0, 2}) {
    x = max_pool2d(relu(add_to_channels(conv2d(x, parameters[i], 0), parameters[i + 1])), 2, 2, 0);
  }
  return plain_mlp(flatten(x), {parameters.begin() + 4, parameters.end()});
}

}  // namespace

Formula Model::expected(const weft::Tensor& x) const {
  const std::vector<weft::Tensor> parameters = net->parameters();
  return plain(x, {parameters.begin(), parameters.end()});
}

Model lenet5() {
  nn::Sequential net{nn::Conv2d(1, 6, 5),  nn::ReLU(),           nn::MaxPool2d(2),
                     nn::Conv2d(6, 16, 5), nn::ReLU(),           nn::MaxPool2d(2),
                     nn::Flatten(),        nn::Linear(256, 120), nn::ReLU(),
                     nn::Linear(120, 84),  nn::ReLU(),           nn::Linear(84, 10)};
  return {std::make_shared<nn::Sequential>(std::move(net)), plain_lenet5};
}

Model mlp(const std::vector<int64_t>& widths) {
  const auto net = std::make_shared<nn::Sequential>();
  for (size_t i = 1; i < widths.size(); ++i) {
    if (i > 1) net->append(nn::ReLU());
    net->append(nn::Linear(widths[i - 1], widths[i]));
  }
  return {net, plain_mlp};
}

}  // namespace bench
