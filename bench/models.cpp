#include "models.h"

#include "layer_by_layer.h"
#include "networks/gpt2.h"
#include "networks/resnet.h"

namespace bench {
namespace {

namespace nn = weft::nn;
using reference::Array;
using reference::Formula;
using Arrays = std::vector<Array>;

// Each layer's weight is followed by its bias.
Formula plain_mlp(Array x, const Arrays& parameters) {
  for (size_t i = 0;; i += 2) {
    Formula y = add(linear(x, parameters[i]), parameters[i + 1]);
    if (i + 2 == parameters.size()) return y;
    x = relu(y);
  }
}

Formula plain_lenet5(Array x, const Arrays& parameters) {
  for (const size_t i : {0, 2}) {
    x = max_pool2d(relu(add_to_channels(conv2d(x, parameters[i], 0), parameters[i + 1])), 2, 2, 0);
  }
  return plain_mlp(flatten(x), {parameters.begin() + 4, parameters.end()});
}

Model::Expected on_parameters(Formula (*plain)(Array x, const Arrays& parameters)) {
  return [=](const nn::Layer& net, const weft::Tensor& x) {
    const std::vector<weft::Tensor> parameters = net.parameters();
    return plain(x, {parameters.begin(), parameters.end()});
  };
}

}  // namespace

Model lenet5() {
  nn::Sequential net{nn::Conv2d(1, 6, 5),  nn::ReLU(),           nn::MaxPool2d(2),
                     nn::Conv2d(6, 16, 5), nn::ReLU(),           nn::MaxPool2d(2),
                     nn::Flatten(),        nn::Linear(256, 120), nn::ReLU(),
                     nn::Linear(120, 84),  nn::ReLU(),           nn::Linear(84, 10)};
  return {std::make_shared<nn::Sequential>(std::move(net)), on_parameters(plain_lenet5)};
}

Model mlp(const std::vector<int64_t>& widths) {
  const auto net = std::make_shared<nn::Sequential>();
  for (size_t i = 1; i < widths.size(); ++i) {
    if (i > 1) net->append(nn::ReLU());
    net->append(nn::Linear(widths[i - 1], widths[i]));
  }
  return {net, on_parameters(plain_mlp)};
}

Model resnet18() { return {std::make_shared<examples::ResNet>(), resnet18_layer_by_layer}; }

Model gpt() {
  constexpr examples::DecoderSizes sizes{
      .vocabulary = 4096, .context = 256, .layers = 4, .width = 256, .heads = 4};
  const auto net = std::make_shared<nn::Sequential>(examples::Gpt2({.sizes = sizes, .tied = false}),
                                                    nn::Flatten(0, 1));
  return {net, [=](const nn::Layer& /*net*/, const weft::Tensor& x) {
            return gpt_layer_by_layer((*net)[0], sizes, x);
          }};
}

}  // namespace bench
