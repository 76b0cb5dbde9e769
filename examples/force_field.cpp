// weft-force-field: a network that gives the energy of a cluster of atoms, and whose gradient gives
// the forces on them. It learns from the forces alone, so each step differentiates a derivative.

#include <weft/weft.h>

#include <iomanip>
#include <iostream>
#include <numbers>

#include "common/command_line.h"

namespace {

using namespace weft;

constexpr int64_t side = 3;
constexpr int64_t atoms = side * side * side;
constexpr int64_t features = 16;
constexpr double cutoff = 1.8;

/// Positions [count, atoms, 3]: cubes of atoms, each stretched and shaken.
Tensor random_clusters(int64_t count) {
  const Tensor line = arange(side, {.dtype = float32});
  const Tensor cube = stack(meshgrid({line, line, line}), -1).view({atoms, 3});
  return cube * rand({count, 1, 1}, {.low = 1, .high = 1.3}) +
         randn({count, atoms, 3}, {.std = 0.07});
}

/// Every ordered pair of atoms within the cutoff. Gradients reach the positions through
/// `distances`.
class Neighbours {
 public:
  explicit Neighbours(const Tensor& positions) : clusters_(positions.size(0)) {
    const Tensor fixed = positions.detach();
    const Tensor near = (cdist(fixed, fixed) < cutoff) & ~eye(atoms, {.dtype = bool_});
    const std::vector<Tensor> found = unbind(nonzero(near), 1);
    const Tensor& cluster = found[0];
    owners_ = cluster * atoms + found[1];
    distances =
        norm(positions[{cluster, found[1]}] - positions[{cluster, found[2]}], 1, {.keepdim = true});
  }

  /// From values [pairs, F] to each atom's total [clusters, atoms, F]. A value fades out towards
  /// the cutoff, so that the energy does not jump when an atom crosses it.
  [[nodiscard]] Tensor sum_by_atom(const Tensor& values) const {
    const Tensor fade = (1 + cos(distances * (std::numbers::pi / cutoff))) / 2;
    const Tensor totals = zeros({clusters_ * atoms, values.size(1)});
    return index_add(totals, 0, owners_, values * fade).view({clusters_, atoms, -1});
  }

  Tensor distances;  ///< [pairs, 1]

 private:
  int64_t clusters_;
  Tensor owners_;
};

/// What there is to learn: a metal, in which pairs repel and each atom is bound by the square root
/// of the density around it. No sum over pairs gives that.
Tensor true_energy(const Tensor& positions) {
  const Neighbours pairs(positions);
  const Tensor repulsion = pairs.sum_by_atom(0.2 * exp(-5 * (pairs.distances - 1)));
  const Tensor density = pairs.sum_by_atom(exp(-2 * (pairs.distances - 1)));
  return sum(repulsion - sqrt(density), {1, 2});
}

/// From positions to energies [clusters]. Each atom's share comes from how many neighbours it has
/// at each distance (Behler and Parrinello, 2007).
struct Potential : nn::Layer {
  Tensor shells = linspace(0.6, cutoff, features);
  nn::Sequential net{nn::Linear(features, 32), nn::SiLU(), nn::Linear(32, 32), nn::SiLU(),
                     nn::Linear(32, 1)};

  Tensor forward(Tensor positions) override {
    const Neighbours pairs(positions);
    const Tensor surroundings = pairs.sum_by_atom(exp(-40 * square(pairs.distances - shells)));
    return sum(net(surroundings), {1, 2});
  }
  void members(nn::Members& m) override { m("net", net).buffer("shells", shells); }
};

Tensor forces(auto&& energy, const Tensor& positions, bool to_train_on = false) {
  const Tensor tracked = positions.detach().requires_grad_();
  return -grad(sum(energy(tracked)), tracked, {.create_graph = to_train_on});
}

void train(int64_t steps, Device device) {
  const DeviceScope scope(device);
  Potential potential;
  optim::Adam adam(potential.parameters(), {.lr = 1e-2});
  optim::CosineAnnealingLR schedule(adam, steps);

  std::cout << std::scientific << std::setprecision(2);
  for (int64_t step = 1; step <= steps; ++step) {
    const Tensor positions = random_clusters(4);
    const Tensor loss =
        mse_loss(forces(potential, positions, true), forces(true_energy, positions));
    adam.zero_grad();
    loss.backward();
    adam.step();
    schedule.step();
    if (step % 500 == 0) std::cout << "step " << step << "  loss " << loss.item() << '\n';
  }

  potential.freeze();
  const Tensor unseen = random_clusters(100);
  const Tensor wanted = forces(true_energy, unseen);
  const Tensor error = norm(forces(potential, unseen) - wanted) / norm(wanted);
  std::cout << std::fixed << "Error of the forces in new clusters: " << 100 * error.item() << "%\n";
}

}  // namespace

int main(int argc, char** argv) {
  int64_t steps = 2000;
  int64_t seed = 0;
  examples::CommandLine line("weft-force-field", "Learns an energy from the forces on atoms.");
  line.add("--steps", steps, "Training steps", 1);
  line.add("--seed", seed, "Decides the first weights and the clusters", 0);
  return line.run(argc, argv, [&](Device device) {
    manual_seed(seed);
    train(steps, device);
  });
}
