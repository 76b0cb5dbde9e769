#pragma once

#include <weft/core/device.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name
class App;
}

namespace examples {

/// A program's arguments, besides the `--device`, `--threads` and `--help` that all of them take.
/// It keeps CLI11, which is slow to compile, in one file.
class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description);
  ~CommandLine();

  // A name without dashes is a required positional argument. What `value` holds is the default.
  void add(const std::string& name, std::string& value, const std::string& help);
  void add(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void add(const std::string& name, bool& is_given, const std::string& help);
  void add(const std::string& name, int64_t& value, const std::string& help, int64_t least);
  void add(const std::string& name, double& value, const std::string& help, double least,
           double most = std::numeric_limits<double>::max());

  /// Reads the arguments and calls `program`. Prints any error, and returns the exit status.
  int run(int argc, char** argv, const std::function<void(weft::Device)>& program);

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace examples
