// weft-spread: how many cores each kernel of a workload could keep busy, on a machine of any size.
//
// The library is linked with this file's `run_on_threads`, which cuts a loop as 64 threads would,
// and runs the pieces in turn. A kernel's span counts, of each loop, only the longest piece. Its
// work is its time when cut for one thread, so that what the pieces repeat earns it nothing. Memory
// bandwidth and the cost of waking a thread are left out.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "core/parallel.h"
#include "dispatch/observer.h"
#include "workloads.h"

namespace weft {
namespace {

constexpr int cores = 64;
constexpr int steps = 5;
/// A kernel fails if it leaves cores idle beside a piece of more seconds than this.
constexpr double coarsest_allowed = 50e-6;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The pieces of one loop, in seconds.
using Loop = std::vector<double>;

struct Call {
  std::string op;
  double serial = 0;
  std::vector<Loop> loops;

  /// Noise only adds time, so each part keeps the least that any step took over it.
  void keep_best(const Call& other) {
    serial = std::min(serial, other.serial);
    for (size_t i = 0; i < loops.size(); ++i) {
      for (size_t j = 0; j < loops[i].size(); ++j) {
        loops[i][j] = std::min(loops[i][j], other.loops.at(i).at(j));
      }
    }
  }
};

class Recorder final : public OpObserver {
 public:
  Results dispatch(const Op& op, std::span<Tensor> inputs,
                   std::span<const Tensor> destinations) override {
    Results results;
    record(op.traits.name, [&] { results = dispatch_unobserved(op, inputs, destinations); });
    return results;
  }
  void launch(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
              std::span<const Tensor> outputs) override {
    record("outside any op", [&] { launch_unobserved(kernel, device, inputs, outputs); });
  }
  void derive(std::string_view /*op*/, FunctionRef<void()> step) override { step(); }

  static inline Call* current = nullptr;
  std::vector<Call> calls;

 private:
  void record(std::string_view op, FunctionRef<void()> run) {
    if (current != nullptr) return run();
    Call call{std::string(op), -now(), {}};
    current = &call;
    run();
    current = nullptr;
    call.serial += now();
    calls.push_back(std::move(call));
  }
};

std::vector<Call> calls_of(const bench::Step& step) {
  Recorder recorder;
  thread_state.observer = &recorder;
  step();
  thread_state.observer = nullptr;
  return std::move(recorder.calls);
}

std::vector<Call> best_calls(const bench::Step& step, int threads) {
  set_num_threads(threads);
  // The first steps make the optimiser's state, and pack frozen weights.
  for (int i = 0; i < 2; ++i) step();
  std::vector<Call> best = calls_of(step);
  for (int i = 1; i < steps; ++i) {
    const std::vector<Call> again = calls_of(step);
    for (size_t c = 0; c < best.size(); ++c) best[c].keep_best(again.at(c));
  }
  return best;
}

struct Total {
  int calls = 0;
  double work = 0;
  double span = 0;
  /// The longest piece, or serial part of a call, that leaves a core with nothing to do.
  double coarsest = 0;

  void add(const Call& call, const Call& alone) {
    ++calls;
    work += alone.serial;
    span += call.serial;
    coarsest = std::max(coarsest, call.serial);
    for (const Loop& loop : call.loops) {
      span += std::ranges::max(loop);
      if (loop.size() < cores) coarsest = std::max(coarsest, std::ranges::max(loop));
    }
  }

  void print(const std::string& name) const {
    std::printf("%-32s%7d%10.0f%10.0f%8.1f%13.0f\n", name.c_str(), calls, work * 1e6, span * 1e6,
                work / span, coarsest * 1e6);
  }
};

/// Returns whether every kernel passed.
bool report(const bench::Workload& workload) {
  const bench::Step step = workload.prepare().step;
  const std::vector<Call> alone = best_calls(step, 1);
  const std::vector<Call> shared = best_calls(step, cores);

  Total whole;
  std::map<std::string, Total> by_op;
  for (size_t i = 0; i < shared.size(); ++i) {
    whole.add(shared[i], alone.at(i));
    by_op[shared[i].op].add(shared[i], alone.at(i));
  }
  whole.print(workload.name);
  for (const auto& [op, total] : by_op) {
    if (total.coarsest > coarsest_allowed) {
      total.print("  " + op + " FAILS");
    } else if (total.span > whole.span / 100) {
      total.print("  " + op);
    }
  }
  return whole.coarsest <= coarsest_allowed;
}

}  // namespace

void run_on_threads(int64_t count, int64_t grain, RangeBody body) {
  Call* const call = Recorder::current;
  if (call == nullptr || get_num_threads() == 1) return body(0, count);
  const int64_t pieces = std::min<int64_t>(cores, count / grain);
  const ThreadLimit no_nesting(1);
  call->serial += now();
  Loop& loop = call->loops.emplace_back(pieces);
  for (int64_t piece = 0; piece < pieces; ++piece) {
    const double start = now();
    body(count * piece / pieces, count * (piece + 1) / pieces);
    loop[piece] = now() - start;
  }
  call->serial -= now();
}

}  // namespace weft

int main(int argc, char** argv) {
  const std::vector<std::string> prefixes(argv + 1, argv + argc);
  std::printf("%-32s%7s%10s%10s%8s%13s\n", "workload and op", "calls", "work us", "span us",
              "cores", "coarsest us");
  bool passed = true;
  for (const bench::Workload& workload : bench::workloads(1)) {
    const auto is_prefix = [&](const auto& prefix) { return workload.name.starts_with(prefix); };
    if (prefixes.empty() || std::ranges::any_of(prefixes, is_prefix)) {
      passed &= weft::report(workload);
    }
  }
  return passed ? 0 : 1;
}
