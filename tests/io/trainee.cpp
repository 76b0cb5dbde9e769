// A training run for the tests to stop and start again: weft-trainee CHECKPOINT STEPS.
//
// It goes on from the checkpoint if there is one, and saves after each step. It prints a line
// before its last allowed step, and then waits to be killed. It exits when the run is complete.

#include <unistd.h>

#include <cstdio>
#include <string>

#include "weft/weft.h"

using namespace weft;

namespace {

struct Net : nn::Layer {
  nn::Conv2d conv{1, 4, 3};
  nn::BatchNorm2d norm{4};
  nn::Dropout drop{0.3};
  nn::Linear head{4 * 6 * 6, 3};

  Tensor forward(Tensor x) override { return head(drop(relu(norm(conv(x)))).flatten(1)); }
  void members(nn::Members& m) override {
    m("conv", conv)("norm", norm)("drop", drop)("head", head);
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string path = argv[1];
  const bool resumes = access(path.c_str(), F_OK) == 0;
  int allowed = std::stoi(argv[2]);

  const data::TensorDataset examples{randn({44, 1, 8, 8}), randint(3, {44})};
  // Whatever the checkpoint fails to restore then differs from the first start.
  manual_seed(resumes ? static_cast<uint64_t>(getpid()) : 1);
  data::Loader loader(
      examples, 8,
      {.shuffle = true,
       .transforms = {data::random_crop(8, {.padding = 1}), data::random_horizontal_flip()},
       .prefetch = 2});
  Net net;
  optim::AdamW adamw(
      {{.params = net.conv.parameters()}, {.params = net.head.parameters(), .lr = 0.02}});
  optim::SGD sgd(net.norm.parameters(), {.lr = 0.1, .momentum = 0.9});
  optim::SequentialLR schedule(adamw, {optim::LinearLR(adamw), optim::CosineAnnealingLR(adamw, 30)},
                               {5});
  optim::ReduceLROnPlateau plateau(sgd, {.factor = 0.5, .patience = 0, .threshold = 0.5});
  // So high that some steps overflow.
  optim::GradScaler scaler({.init_scale = 1 << 18, .growth_interval = 3});
  double epoch_loss = 0;

  const TrainingState state{{"model", net},         {"adamw", adamw},          {"sgd", sgd},
                            {"schedule", schedule}, {"plateau", plateau},      {"scaler", scaler},
                            {"loader", loader},     {"epoch_loss", epoch_loss}};
  if (resumes) load_checkpoint(state, path);

  while (loader.epoch() < 5) {
    for (const auto& batch : loader) {
      if (allowed == 0) pause();
      if (--allowed == 0 && (std::puts("last step") < 0 || std::fflush(stdout) != 0)) return 1;
      net.zero_grad();
      Tensor loss;
      {
        const Autocast autocast(float16);
        loss = cross_entropy(net(batch[0]), batch[1]);
      }
      scaler.scale(loss).backward();
      scaler.step(adamw);
      scaler.step(sgd);
      scaler.update();
      schedule.step();
      epoch_loss += loss.item<double>();
      save_checkpoint(state, path);
    }
    plateau.step(std::exchange(epoch_loss, 0));
  }
  save_checkpoint(state, path);
}
