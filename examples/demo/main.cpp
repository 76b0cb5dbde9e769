#include <weft/weft.h>

#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <stdexcept>

#include "flags.h"
#include "model.h"
#include "output_check.h"
#include "training.h"

namespace demo {
namespace {

using namespace weft;

void run(const Flags& flags) {
  check_writable(flags.output);
  if (flags.threads) set_num_threads(*flags.threads);
  const Device device = flags.device ? Device(*flags.device) : Device::best();
  if (device.is_meta()) throw std::runtime_error("the meta device has no values to train");

  const auto [train_set, test_set] = data::load_mnist(flags.data);
  if (train_set.size() == 0 || test_set.size() == 0) {
    throw std::runtime_error(flags.data + " needs at least one training and one test image");
  }
  const Size2d image(train_set.images.size(2), train_set.images.size(3));
  const int64_t classes =
      1 + std::max(amax(train_set.labels).item<int64_t>(), amax(test_set.labels).item<int64_t>());

  manual_seed(flags.seed);
  LeNet5 net(image, classes);
  net.to(device);

  std::cout << "Training LeNet-5 on " << train_set.size() << " images of " << image.height << " by "
            << image.width << " in " << classes << " classes (" << device;
  if (device.is_cpu())
    std::cout << ", " << cpu_instruction_set() << ", threads: " << get_num_threads();
  std::cout << ")\n" << std::flush;
  train(net, train_set, flags, device);

  const ConfusionMatrix matrix = evaluate(net, test_set, classes, device);
  std::cout << "\nConfusion matrix (rows are true classes, columns are guesses)\n" << matrix;
  std::cout << "\nTest accuracy: " << std::fixed << std::setprecision(2) << 100 * matrix.accuracy()
            << "% of " << test_set.size() << " images\n";

  save(net.state_dict(), flags.output);
  std::cout << "Saved the weights to " << flags.output << '\n';
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  try {
    if (const auto flags = demo::parse_flags(argc, argv)) demo::run(*flags);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << "weft-demo: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
