#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace demo {

struct Flags {
  std::string data = "/usr/share/datasets/fashion-mnist";
  int epochs = 10;
  int batch_size = 100;
  int64_t seed = 0;
  std::optional<int> threads;
  std::optional<std::string> device;
  std::string output = "lenet5.safetensors";
};

/// Returns nothing if it has only printed the help. Throws on a bad flag.
[[nodiscard]] std::optional<Flags> parse_flags(int argc, char** argv);

}  // namespace demo
