#pragma once

#include <functional>
#include <string>
#include <vector>

#include <weft/weft.h>

namespace bench {

/// The work that is timed. It allocates its result each time, and leaves its inputs as they are.
using Step = std::function<weft::Tensor()>;

struct Job {
  Step step;
  /// Runs the step, and throws if it disagrees with the plain loops of reference.h.
  std::function<void(const Step&)> check;
};

struct Workload {
  std::string name;
  std::function<Job()> prepare;  ///< Makes the inputs on the default device.
};

/// Each has a twin of the same name in peers/torch_workloads.py.
/// The models' batches are `scale` times their usual size.
std::vector<Workload> workloads(int64_t scale);

}  // namespace bench
