#include <cmath>

#include "harness/row.h"

namespace weft::test {
namespace {

struct LeNet5 : nn::Layer {
  nn::Conv2d conv1{1, 6, 5}, conv2{6, 16, 5};
  nn::Linear fc1{256, 120}, fc2{120, 84}, fc3{84, 10};

  Tensor forward(Tensor x) override {
    x = max_pool2d(relu(conv1(x)), 2);
    x = max_pool2d(relu(conv2(x)), 2);
    return fc3(relu(fc2(relu(fc1(x.flatten(1))))));
  }
  void members(nn::Members& m) override {
    m("conv1", conv1)("conv2", conv2)("fc1", fc1)("fc2", fc2)("fc3", fc3);
  }
};

/// Hashed values, in the range of PyTorch's initialisation.
void initialise(const std::vector<Tensor>& weights) {
  const NoGrad no_grad;
  for (size_t i = 0; i < weights.size(); ++i) {
    const double bound = 1 / std::sqrt(static_cast<double>(weights[i - i % 2][0].numel()));
    weights[i].copy_(
        Input{weights[i].shape(), float32, -bound, bound}.make(10 + i).to(default_device()));
  }
}

/// Takes an SGD step on each batch. Gives the first step's gradients, each loss and the weights.
std::vector<Tensor> train_lenet5(const Tensor& images, const Tensor& labels) {
  LeNet5 net;
  const std::vector<Tensor> weights = net.parameters();
  initialise(weights);
  optim::SGD sgd(weights, {.lr = 0.01, .momentum = 0.9});

  std::vector<Tensor> results;
  for (int64_t step = 0; step < images.size(0); ++step) {
    sgd.zero_grad();
    const Tensor loss = cross_entropy(net(to_unit_float(images[step])), labels[step]);
    loss.backward();
    for (size_t i = 0; step == 0 && i < weights.size(); ++i) {
      results.push_back(weights[i].grad().clone());
    }
    results.push_back(loss.detach());
    sgd.step();
  }
  for (const Tensor& weight : weights) results.push_back(weight.detach());
  return results;
}

WEFT_ROWS(lenet5) {
  ROW(training, "train_lenet5(a, b)", train_lenet5(a, b))
      .is(Row::heavy)
      .is(Row::whole_model)
      .on("[20,100,1,28,28]:u8:0..256 [20,100]:i64:0..10");
}

}  // namespace
}  // namespace weft::test
