// weft-bench-dist: times the step of train/gpt on each rank of a job, with one thread and a batch
// of its own. ../peers/torch_ddp.py is its twin.

#include <weft/dist.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <stdexcept>

#include "../models.h"

namespace {

using namespace weft;

constexpr int warm_up_steps = 2;

/// Every rank takes the same number of steps, so they are counted instead of timed out.
double median_seconds(int steps) {
  const std::shared_ptr<nn::Layer> net = bench::gpt().net;
  const dist::DistributedDataParallel parallel(*net);
  const Tensor tokens = randint(4096, {8, 256});
  const Tensor targets = randint(4096, {2048});
  optim::AdamW adamw(net->parameters(), {.lr = 1e-3});

  std::vector<double> seconds;
  for (int step = -warm_up_steps; step < steps; ++step) {
    const auto start = std::chrono::steady_clock::now();
    adamw.zero_grad();
    cross_entropy((*net)(tokens), targets).backward();
    adamw.step();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (step >= 0) seconds.push_back(taken.count());
  }

  for (const Tensor& weight : net->parameters()) {
    if (!all(dist::all_gather(weight)[0] == weight).item<bool>()) {
      throw std::runtime_error("the ranks' weights differ");
    }
  }
  std::ranges::sort(seconds);
  return (seconds[(steps - 1) / 2] + seconds[steps / 2]) / 2;
}

}  // namespace

int main(int argc, char** argv) try {
  const int steps = argc == 2 ? std::atoi(argv[1]) : 0;
  if (steps < 1) throw std::invalid_argument("its one argument is the number of steps to time");
  set_num_threads(1);
  dist::init_process_group();
  const double seconds = median_seconds(steps);
  if (dist::get_rank() == 0) std::cout << seconds << '\n';
} catch (const std::exception& error) {
  std::cerr << "weft-bench-dist: " << error.what() << '\n';
  return 1;
}
