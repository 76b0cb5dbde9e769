// weft-dqn: deep Q-learning with a target network (Mnih et al., 2015). It learns to balance a pole
// on a cart, by pushing the cart left or right.

#include <weft/weft.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>

#include "common/command_line.h"

namespace {

using namespace weft;

constexpr int64_t actions = 2;
constexpr int64_t batch_size = 128;
constexpr int64_t longest_episode = 500;
constexpr double discount = 0.99;

struct Flags {
  int64_t steps = 30'000;
  int64_t copy_every = 0;
  int64_t seed = 0;
};

/// The cart and pole of Barto, Sutton and Anderson (1983), in metres, radians and seconds.
class CartPole {
 public:
  CartPole() {
    std::ranges::copy(rand({4}, {.low = -0.05, .high = 0.05}).to_vector<float>(), state_.begin());
  }

  [[nodiscard]] Tensor observation() const { return tensor(state_); }
  [[nodiscard]] bool has_failed() const {
    return std::abs(state_[0]) > 2.4F || std::abs(state_[2]) > 0.21F;
  }
  [[nodiscard]] bool is_over() const { return has_failed() || age_ == longest_episode; }
  [[nodiscard]] int64_t age() const { return age_; }

  void step(int64_t action) {
    constexpr float gravity = 9.8F, mass = 1.1F, pole_mass = 0.1F, half_length = 0.5F, tick = 0.02F;
    constexpr float lever = pole_mass * half_length / mass;
    auto& [place, speed, angle, spin] = state_;
    const float sine = std::sin(angle);
    const float cosine = std::cos(angle);
    const float push = (action == 1 ? 10.0F : -10.0F) / mass + lever * spin * spin * sine;
    const float turn =
        (gravity * sine - cosine * push) / (half_length * 4 / 3 - lever * cosine * cosine);
    place += tick * speed;
    speed += tick * (push - lever * turn * cosine);
    angle += tick * spin;
    spin += tick * turn;
    ++age_;
  }

 private:
  std::array<float, 4> state_{};
  int64_t age_ = 0;
};

/// Steps of the game, one in each row. Every step earns a reward of 1.
struct Transitions {
  Tensor before, action, after, failed;
};

/// The latest transitions, in a ring.
class ReplayBuffer {
 public:
  void add(const Tensor& before, int64_t action, const CartPole& game) {
    const int64_t row = added_++ % capacity;
    rows_.before.set(row, before);
    rows_.action.set(row, action);
    rows_.after.set(row, game.observation());
    rows_.failed.set(row, game.has_failed());
  }

  [[nodiscard]] Transitions sample() const {
    const Tensor chosen = randint(std::min(added_, capacity), {batch_size});
    return {rows_.before[chosen], rows_.action[chosen], rows_.after[chosen], rows_.failed[chosen]};
  }

 private:
  static constexpr int64_t capacity = 20'000;

  Transitions rows_{empty({capacity, 4}), empty({capacity, 1}, {.dtype = int64}),
                    empty({capacity, 4}), empty({capacity}, {.dtype = bool_})};
  int64_t added_ = 0;
};

/// From an observation to the reward that each action is expected to lead to.
nn::Sequential q_network() {
  return {nn::Linear(4, 64), nn::ReLU(), nn::Linear(64, 64), nn::ReLU(), nn::Linear(64, actions)};
}

int64_t best_action(nn::Layer& net, const Tensor& observation) {
  const NoGrad no_grad;
  return argmax(net(observation)).item<int64_t>();
}

/// The target network needs no `NoGrad`, since neither it nor its input requires a gradient.
Tensor bellman_loss(nn::Layer& net, nn::Layer& target, const Transitions& batch) {
  const Tensor expected = gather(net(batch.before), 1, batch.action).squeeze(1);
  const Tensor future = where(batch.failed, 0, amax(target(batch.after), 1));
  return smooth_l1_loss(expected, 1 + discount * future);
}

void move_towards(const nn::Module& target, const nn::Module& net, double share) {
  const NamedTensors weights = net.state_dict();
  for (const auto& [key, weight] : target.state_dict()) weight.lerp_(weights.at(key), share);
}

void train(nn::Layer& net, const Flags& flags) {
  nn::Sequential target = q_network();
  target.load_state_dict(net.state_dict());
  target.requires_grad_(false);
  optim::AdamW adamw(net.parameters(), {.lr = 1e-3, .amsgrad = true});
  optim::CosineAnnealingLR schedule(adamw, flags.steps);
  ReplayBuffer replay;
  CartPole game;

  for (int64_t step = 1; step <= flags.steps; ++step) {
    const double epsilon = std::max(0.05, 1 - static_cast<double>(step) / 2000);
    const Tensor before = game.observation();
    const int64_t action =
        rand({}).item() < epsilon ? randint(actions, {}).item<int64_t>() : best_action(net, before);
    game.step(action);
    replay.add(before, action, game);
    if (game.is_over()) game = CartPole();

    adamw.zero_grad();
    bellman_loss(net, target, replay.sample()).backward();
    nn::utils::clip_grad_norm_(net.parameters(), 10);
    adamw.step();
    schedule.step();
    if (flags.copy_every == 0) {
      move_towards(target, net, 0.01);
    } else if (step % flags.copy_every == 0) {
      target.load_state_dict(net.state_dict());
    }
  }
}

double mean_episode_length(nn::Layer& net) {
  constexpr int episodes = 20;
  int64_t total = 0;
  for (int episode = 0; episode < episodes; ++episode) {
    CartPole game;
    while (!game.is_over()) game.step(best_action(net, game.observation()));
    total += game.age();
  }
  return static_cast<double>(total) / episodes;
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  examples::CommandLine line("weft-dqn", "Learns to balance a pole on a cart, by deep Q-learning.");
  line.add("--steps", flags.steps, "Moves in training, with one update after each", 1);
  line.add("--copy-every", flags.copy_every,
           "Steps between copies to the target network; with 0 it follows smoothly", 0);
  line.add("--seed", flags.seed, "Decides the first weights and every draw", 0);
  return line.run(argc, argv, [&](Device device) {
    manual_seed(flags.seed);
    const DeviceScope scope(device);
    nn::Sequential net = q_network();
    std::cout << "Steps balanced before training: " << mean_episode_length(net) << '\n';
    train(net, flags);
    std::cout << "Steps balanced after training: " << mean_episode_length(net) << " of "
              << longest_episode << '\n';
  });
}
