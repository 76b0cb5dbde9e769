// weft-pinn: a physics-informed network. It learns the motion u(t) of a damped spring,
//
//     u'' + 2 d u' + w^2 u = 0,   u(0) = 1,   u'(0) = 0,
//
// from the equation alone, by differentiating itself twice. The exact solution only marks it.

#include <weft/weft.h>

#include <cmath>
#include <iomanip>
#include <iostream>

#include "common/command_line.h"

namespace {

using namespace weft;

constexpr double damping = 0.25;
constexpr double stiffness = 4;  // w^2
constexpr double duration = 6;

struct Spring : nn::Layer {
  nn::Sequential net{nn::Linear(1, 32), nn::Tanh(), nn::Linear(32, 32), nn::Tanh(),
                     nn::Linear(32, 1)};

  /// The factor and its slope are 0 at the start, so any weights meet the initial conditions.
  Tensor forward(Tensor t) override { return 1 + pow(tanh(t), 2) * net(t - duration / 2); }
  void members(nn::Members& m) override { m("net", net); }
};

/// Each u depends on its own t alone, so the gradient of their sum holds each one's derivative.
Tensor derivative(const Tensor& u, const Tensor& t) {
  return grad(sum(u), t, {.create_graph = true});
}

Tensor exact(const Tensor& t) {
  const double frequency = std::sqrt(stiffness - damping * damping);
  return exp(-damping * t) * (cos(frequency * t) + damping / frequency * sin(frequency * t));
}

void solve(int64_t steps, Device device) {
  const DeviceScope scope(device);
  Spring spring;
  optim::Adam adam(spring.parameters(), {.lr = 1e-2, .betas = {0.9, 0.99}});
  optim::CosineAnnealingLR schedule(adam, steps);
  const Tensor t = linspace(0, duration, 64).unsqueeze(1).requires_grad_();

  std::cout << std::scientific << std::setprecision(2);
  for (int64_t step = 1; step <= steps; ++step) {
    const Tensor u = spring(t);
    const Tensor velocity = derivative(u, t);
    const Tensor residual = derivative(velocity, t) + 2 * damping * velocity + stiffness * u;
    const Tensor loss = mean(residual * residual);
    adam.zero_grad();
    loss.backward();
    adam.step();
    schedule.step();
    if (step % 500 == 0) std::cout << "step " << step << "  loss " << loss.item<double>() << '\n';
  }

  const NoGrad no_grad;
  const Tensor times = linspace(0, duration, 1000).unsqueeze(1);
  std::cout << "Largest error against the exact solution: "
            << amax(abs(spring(times) - exact(times))).item<double>() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  int64_t steps = 3000;
  int64_t seed = 0;
  examples::CommandLine line("weft-pinn", "Solves a damped spring's equation with a network.");
  line.add("--steps", steps, "Training steps", 1);
  line.add("--seed", seed, "Decides the first weights", 0);
  return line.run(argc, argv, [&](Device device) {
    manual_seed(seed);
    solve(steps, device);
  });
}
