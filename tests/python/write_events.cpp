// Logs a run, and its resumption, in the folder that it is given. test_tensorboard.py reads them.

#include <weft/weft.h>

#include <cmath>

using namespace weft;

int main(int /*argc*/, char** argv) {
  const SummaryWriter writer(argv[1]);
  for (int step = 0; step < 5; ++step) writer.add_scalar("train/loss", step / 4.0, step);
  writer.add_scalar("é \"日本\"\n", tensor(-INFINITY), 1);

  writer.add_histogram("spread", tensor({-1.0, 0.0, 0.5, NAN, 0.75, 3.0}), 1, {.bins = 4});
  writer.add_histogram("constant", full({2, 2}, 7), 1);
  writer.add_histogram("diverged", full({3}, NAN), 1);

  const Tensor pixels = (arange(24) * 11).to(uint8).view({4, 2, 3});
  writer.add_image("gray", pixels[0], 1);
  writer.add_image("rgb", to_unit_float(pixels.narrow(0, 0, 3)), 1);
  writer.add_image("rgba", pixels, 1);
  writer.add_image("clipped", tensor({{-1.0, NAN, 2.0}}), 1);

  const SummaryWriter resumed(argv[1], {.purge_step = 3});
  resumed.add_scalar("train/loss", -1, 3);
  resumed.add_scalar("train/loss", -2, int64_t{1} << 40);
}
