#include "common/command_line.h"

#include <weft/core/threads.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include "common/decimal.h"
#include "common/message.h"

namespace examples {
namespace {

// Any count of steps, tokens or channels fits, and the product of two cannot overflow.
constexpr int64_t largest_count = std::numeric_limits<int32_t>::max();

template <class T>
CLI::Option* add_value(CLI::App& app, const std::string& name, T& value, const std::string& help) {
  CLI::Option* const option = app.add_option(name, value, help);
  return name.starts_with('-') ? option->capture_default_str() : option->required();
}

/// `CLI::Range`, but for letting NaN through.
template <class T>
CLI::Validator within(T least, T most) {
  const auto complaint = [=](const std::string& text) -> std::string {
    T value{};
    if (!CLI::detail::lexical_cast(text, value)) return "cannot read '" + text + "'";
    if (value > most) return message("got ", text, ", but must be at most ", most);
    return value >= least ? "" : message("got ", text, ", but must be at least ", least);
  };
  return {complaint, ""};
}

}  // namespace

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, program)) {}

CommandLine::~CommandLine() = default;

void CommandLine::add(const std::string& name, std::string& value, const std::string& help) {
  add_value(*app_, name, value, help);
}

void CommandLine::add(const std::string& name, std::vector<std::string>& values,
                      const std::string& help) {
  add_value(*app_, name, values, help);
}

void CommandLine::add(const std::string& name, bool& is_given, const std::string& help) {
  app_->add_flag(name, is_given, help);
}

void CommandLine::add(const std::string& name, int64_t& value, const std::string& help,
                      int64_t least) {
  add_value(*app_, name, value, help)->transform(decimal())->check(within(least, largest_count));
}

void CommandLine::add(const std::string& name, double& value, const std::string& help, double least,
                      double most) {
  add_value(*app_, name, value, help)->check(within(least, most));
}

int CommandLine::run(int argc, char** argv, const std::function<void(weft::Device)>& program) try {
  std::string device_name;
  int64_t threads = weft::get_num_threads();
  add("--device", device_name, "cpu, cuda or cuda:N; by default the best there is");
  add("--threads", threads, "Threads to use; the result is the same", 1);
  app_->parse(argc, argv);

  weft::set_num_threads(static_cast<int>(threads));
  const weft::Device device =
      device_name.empty() ? weft::Device::best() : weft::Device(device_name);
  if (device.is_meta()) fail("the meta device has no values to compute with");
  program(device);
  return EXIT_SUCCESS;
} catch (const CLI::CallForHelp& help) {
  return app_->exit(help);
} catch (const std::exception& error) {
  std::cerr << app_->get_name() << ": " << error.what() << '\n';
  return EXIT_FAILURE;
}

}  // namespace examples
