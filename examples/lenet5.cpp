// clang-format off
#include <weft/weft.h>
using namespace weft;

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

int main(int, char** argv) {
  manual_seed(0);
  const Device device = Device::best();
  const auto [train, test] = data::load_mnist(argv[1]);  // .images u8 [N,1,28,28], .labels i64 [N]
  LeNet5 net;
  net.to(device);
  optim::Adam adam(net.parameters(), {.lr = 1e-3});
  data::Loader loader(train, 100, {.shuffle = true, .device = device});

  for (int epoch = 0; epoch < 10; ++epoch)
    for (const auto& batch : loader) {                   // one tensor per field of the data set
      adam.zero_grad();
      cross_entropy(net(to_unit_float(batch[0])), batch[1]).backward();
      adam.step();
    }
  save(net.state_dict(), "lenet5.safetensors");          // PyTorch loads it as it is

  NoGrad no_grad;
  const Tensor guesses = argmax(net(to_unit_float(test.images.to(device))), 1);
  return mean((guesses == test.labels.to(device)).to(float32)).item<float>() > 0.87F ? 0 : 1;
}
