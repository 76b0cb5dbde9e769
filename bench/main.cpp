// weft-bench: checks and times the workloads, and prints one JSON line for each.

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include <CLI/CLI.hpp>

#include "common/decimal.h"
#include "timing.h"
#include "workloads.h"

namespace {

std::vector<bench::Workload> starting_with(const std::vector<std::string>& prefixes,
                                           int64_t scale) {
  std::vector<bench::Workload> chosen = bench::workloads(scale);
  for (const std::string& prefix : prefixes) {
    if (std::none_of(chosen.begin(), chosen.end(),
                     [&](const auto& workload) { return workload.name.starts_with(prefix); })) {
      throw std::invalid_argument("no workload starts with '" + prefix + "'; --list names them");
    }
  }
  std::erase_if(chosen, [&](const bench::Workload& workload) {
    return std::none_of(prefixes.begin(), prefixes.end(),
                        [&](const auto& prefix) { return workload.name.starts_with(prefix); });
  });
  return chosen;
}

/// Times workloads. It keeps the last one prepared, and checks each only as it prepares it.
class Timer {
 public:
  Timer(weft::Device device, double budget) : device_(device), budget_(budget) {}

  /// Prints the workload's line, or else why it failed. Returns whether it passed.
  bool measure(const bench::Workload& workload) try {
    const weft::DeviceScope scope(device_);
    if (workload.name != prepared_) {
      step_ = {};
      weft::manual_seed(0);
      const bench::Job job = workload.prepare();
      job.check(job.step);
      step_ = job.step;
      prepared_ = workload.name;
    }
    const double seconds = bench::median_seconds(step_, device_, budget_);
    std::cout << R"({"name": ")" << workload.name << R"(", "seconds": )" << seconds << "}\n"
              << std::flush;
    return true;
  } catch (const std::exception& error) {
    std::cerr << "weft-bench: " << workload.name << ": " << error.what() << '\n';
    return false;
  }

 private:
  weft::Device device_;
  double budget_;
  std::string prepared_;
  bench::Step step_;
};

/// Stops at the first failure, since whoever asked is waiting for a line.
bool answer_requests(Timer& timer, int64_t scale) {
  const std::vector<bench::Workload> all = bench::workloads(scale);
  for (std::string name; getline(std::cin, name);) {
    const auto found = std::ranges::find(all, name, &bench::Workload::name);
    if (found == all.end()) {
      throw std::invalid_argument("no workload is called '" + name + "'; --list names them");
    }
    if (!timer.measure(*found)) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> prefixes{""};
  int threads = weft::get_num_threads();
  double budget = 1;
  std::string device_name = "cpu";
  int64_t scale = 1;
  bool list = false;
  bool on_request = false;

  CLI::App app("Checks and times Weft's workloads. Prints the median seconds per step, as JSON.");
  app.add_option("prefixes", prefixes, "Run only the workloads whose names start with these");
  app.add_option("--threads", threads, "Threads to use")
      ->transform(examples::decimal())
      ->capture_default_str();
  app.add_option("--seconds", budget, "Time spent on each workload")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  app.add_option("--device", device_name, "cpu, cuda or cuda:N")->capture_default_str();
  app.add_option("--scale", scale, "Multiplies the models' batches")
      ->transform(examples::decimal())
      ->check(CLI::Range(1, 1000));
  app.add_flag("--list", list, "Print the workloads' names, and run nothing");
  app.add_flag("--on-request", on_request, "Time each workload that a line of the input names")
      ->excludes("prefixes", "--list");
  CLI11_PARSE(app, argc, argv);

  weft::set_num_threads(threads);
  const weft::Device device(device_name);
  // A device that cannot be had is one error, and not one for each workload.
  if (!list) weft::synchronize(device);
  Timer timer(device, budget);
  if (on_request) return answer_requests(timer, scale) ? 0 : 1;
  bool passed = true;
  for (const bench::Workload& workload : starting_with(prefixes, scale)) {
    if (list) {
      std::cout << workload.name << '\n';
    } else {
      passed &= timer.measure(workload);
    }
  }
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "weft-bench: " << error.what() << '\n';
  return 1;
}
