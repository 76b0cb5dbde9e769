// weft-gan: a Wasserstein GAN with a gradient penalty (Gulrajani et al., 2017). It learns to draw
// points from eight clusters on a ring.

#include <weft/weft.h>

#include <iomanip>
#include <iostream>
#include <numbers>

#include "common/command_line.h"

namespace {

using namespace weft;

constexpr int64_t clusters = 8;
constexpr int64_t noise_size = 8;
constexpr int64_t batch_size = 128;
constexpr int critic_steps = 5;
constexpr double penalty_weight = 0.1;

nn::Sequential perceptron(int64_t inputs, int64_t outputs) {
  return {nn::Linear(inputs, 64), nn::LeakyReLU(0.2), nn::Linear(64, 64),     nn::LeakyReLU(0.2),
          nn::Linear(64, 64),     nn::LeakyReLU(0.2), nn::Linear(64, outputs)};
}

Tensor centres_on_a_ring() {
  const Tensor angles = linspace(0, 2 * std::numbers::pi, clusters, {.endpoint = false});
  return 2 * stack({cos(angles), sin(angles)}, 1);
}

/// How far the critic's slope is from 1, at points between the real ones and the fakes.
Tensor gradient_penalty(nn::Layer& critic, const Tensor& real, const Tensor& fake) {
  const Tensor between = lerp(real, fake, rand({batch_size, 1})).requires_grad_();
  // Each score depends on its own point alone, so the gradient of their sum holds each one's slope.
  const Tensor slopes = grad(sum(critic(between)), between, {.create_graph = true});
  return mean(square(norm(slopes, 1) - 1));
}

void report(const Tensor& points, const Tensor& centres) {
  const auto [distances, nearest] = min(cdist(points, centres), 1);
  const Tensor shares = mean(one_hot(nearest, clusters, {.dtype = float32}), 0);
  std::cout << "Mean distance to the nearest centre: " << mean(distances).item()
            << "\nSmallest share of a cluster: " << amin(shares).item() << '\n';
}

void train(int64_t steps, Device device) {
  const DeviceScope scope(device);
  const Tensor centres = centres_on_a_ring();
  nn::Sequential generator = perceptron(noise_size, 2);
  nn::Sequential critic = perceptron(2, 1);
  const optim::AdamOptions options{.lr = 2e-3, .betas = {0.5, 0.9}};
  optim::Adam generator_adam(generator.parameters(), options);
  optim::Adam critic_adam(critic.parameters(), options);
  optim::CosineAnnealingLR schedule(generator_adam, steps);

  const auto draw_fakes = [&] {
    const NoGrad no_grad;
    return generator(randn({batch_size, noise_size}));
  };
  std::cout << std::fixed << std::setprecision(3);
  for (int64_t step = 1; step <= steps; ++step) {
    Tensor gap;
    for (int i = 0; i < critic_steps; ++i) {
      const Tensor real =
          centres[randint(clusters, {batch_size})] + randn({batch_size, 2}, {.std = 0.05});
      const Tensor fake = draw_fakes();
      gap = mean(critic(real)) - mean(critic(fake));
      critic_adam.zero_grad();
      (penalty_weight * gradient_penalty(critic, real, fake) - gap).backward();
      critic_adam.step();
    }

    generator_adam.zero_grad();
    (-mean(critic(generator(randn({batch_size, noise_size}))))).backward();
    generator_adam.step();
    schedule.step();
    if (step % 500 == 0) std::cout << "step " << step << "  critic's gap " << gap.item() << '\n';
  }

  generator.freeze();
  report(generator(randn({4000, noise_size})), centres);
}

}  // namespace

int main(int argc, char** argv) {
  int64_t steps = 5000;
  int64_t seed = 0;
  examples::CommandLine line("weft-gan", "Trains a GAN with a gradient penalty on eight clusters.");
  line.add("--steps", steps, "Steps of the generator", 1);
  line.add("--seed", seed, "Decides the first weights and every draw", 0);
  return line.run(argc, argv, [&](Device device) {
    manual_seed(seed);
    train(steps, device);
  });
}
