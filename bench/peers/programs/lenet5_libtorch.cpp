// examples/lenet5.cpp as a libtorch user would write it. It is here for its compile time.

#include <torch/torch.h>

namespace nn = torch::nn;
using torch::Tensor;
using torch::data::datasets::MNIST;

struct LeNet5 : nn::Module {
  nn::Conv2d conv1 = register_module("conv1", nn::Conv2d(1, 6, 5));
  nn::Conv2d conv2 = register_module("conv2", nn::Conv2d(6, 16, 5));
  nn::Linear fc1 = register_module("fc1", nn::Linear(256, 120));
  nn::Linear fc2 = register_module("fc2", nn::Linear(120, 84));
  nn::Linear fc3 = register_module("fc3", nn::Linear(84, 10));

  Tensor forward(Tensor x) {
    x = max_pool2d(relu(conv1(x)), 2);
    x = max_pool2d(relu(conv2(x)), 2);
    return fc3(relu(fc2(relu(fc1(x.flatten(1))))));
  }
};

int main(int, char** argv) {
  torch::manual_seed(0);
  const torch::Device device = torch::cuda::is_available() ? torch::kCUDA : torch::kCPU;
  const MNIST test(argv[1], MNIST::Mode::kTest);
  const auto net = std::make_shared<LeNet5>();
  net->to(device);
  torch::optim::Adam adam(net->parameters(), 1e-3);
  const auto loader =
      torch::data::make_data_loader(MNIST(argv[1]).map(torch::data::transforms::Stack<>()), 100);

  for (int epoch = 0; epoch < 10; ++epoch) {
    for (const auto& batch : *loader) {
      adam.zero_grad();
      const Tensor logits = net->forward(batch.data.to(device));
      nn::functional::cross_entropy(logits, batch.target.to(device)).backward();
      adam.step();
    }
  }
  torch::save(net, "lenet5.pt");

  const torch::NoGradGuard no_grad;
  const Tensor guesses = argmax(net->forward(test.images().to(device)), 1);
  const Tensor right = guesses == test.targets().to(device);
  return mean(right.to(torch::kFloat32)).item<float>() > 0.87F ? 0 : 1;
}
