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

/// Prints the workload's line, or else why it failed. Returns whether it passed.
bool measure(const bench::Workload& workload, weft::Device device, double budget) try {
  weft::manual_seed(0);
  const weft::DeviceScope scope(device);
  const bench::Job job = workload.prepare();
  job.check(job.step);
  const double seconds = bench::median_seconds(job.step, device, budget);
  std::cout << R"({"name": ")" << workload.name << R"(", "seconds": )" << seconds << "}\n"
            << std::flush;
  return true;
} catch (const std::exception& error) {
  std::cerr << "weft-bench: " << workload.name << ": " << error.what() << '\n';
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> prefixes{""};
  int threads = weft::get_num_threads();
  double budget = 1;
  std::string device_name = "cpu";
  int64_t scale = 1;
  bool list = false;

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
  CLI11_PARSE(app, argc, argv);

  weft::set_num_threads(threads);
  const weft::Device device(device_name);
  // A device that cannot be had is one error, and not one for each workload.
  if (!list) weft::synchronize(device);
  bool passed = true;
  for (const bench::Workload& workload : starting_with(prefixes, scale)) {
    if (list) {
      std::cout << workload.name << '\n';
    } else {
      passed &= measure(workload, device, budget);
    }
  }
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "weft-bench: " << error.what() << '\n';
  return 1;
}
