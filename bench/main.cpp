// weft-bench: checks and times the workloads, and prints one JSON line for each.

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include <CLI/CLI.hpp>

#include "timing.h"
#include "workloads.h"

namespace {

std::vector<bench::Workload> starting_with(const std::vector<std::string>& prefixes) {
  std::vector<bench::Workload> chosen = bench::workloads();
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

double measure(const bench::Workload& workload, weft::Device device, double budget) {
  try {
    weft::manual_seed(0);
    const weft::DeviceScope scope(device);
    const bench::Job job = workload.prepare();
    job.check(job.step);
    return bench::median_seconds(job.step, device, budget);
  } catch (const std::exception& error) {
    throw std::runtime_error(workload.name + ": " + error.what());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> prefixes{""};
  int threads = weft::get_num_threads();
  double budget = 1;
  std::string device_name = "cpu";
  bool list = false;

  CLI::App app("Checks and times Weft's workloads. Prints the median seconds per step, as JSON.");
  app.add_option("prefixes", prefixes, "Run only the workloads whose names start with these");
  app.add_option("--threads", threads, "Threads to use")->capture_default_str();
  app.add_option("--seconds", budget, "Time spent on each workload")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  app.add_option("--device", device_name, "cpu, cuda or cuda:N")->capture_default_str();
  app.add_flag("--list", list, "Print the workloads' names, and run nothing");
  CLI11_PARSE(app, argc, argv);

  weft::set_num_threads(threads);
  const weft::Device device(device_name);
  for (const bench::Workload& workload : starting_with(prefixes)) {
    if (list) {
      std::cout << workload.name << '\n';
    } else {
      const double seconds = measure(workload, device, budget);
      std::cout << R"({"name": ")" << workload.name << R"(", "seconds": )" << seconds << "}\n"
                << std::flush;
    }
  }
} catch (const std::exception& error) {
  std::cerr << "weft-bench: " << error.what() << '\n';
  return 1;
}
