// libFuzzer's entry points, and what the fuzzers share.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <span>
#include <tuple>

#include "fuzzer.h"
#include "weft/core/error.h"
#include "weft/core/threads.h"
#include "weft/io/files.h"

namespace weft::fuzz {

const test::TempDir& folder() {
  static const test::TempDir scratch;
  return scratch;
}

std::string test_file(const std::string& path) {
  return test::read_file(WEFT_TESTS_DIR "/" + path);
}

void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "Broken promise: %s\n", promise);
  std::abort();
}

bool is_refused(const std::function<void()>& read) {
  try {
    read();
    return false;
  } catch (const IoError&) {
    return true;
  }
}

void touch(const Tensor& tensor) {
  constexpr int64_t small = 1024;
  Tensor part = tensor;
  // No stride is negative, so the last element lies furthest.
  while (part.numel() > small) part = part[-1];
  std::ignore = part.clone();
}

void load_and_touch(const std::string& path, const std::string& prefix) {
  is_refused([&] {
    std::ignore = load_metadata(path);
    for (const auto& [name, tensor] : load(path, {.prefix = prefix})) touch(tensor);
  });
}

std::pair<std::string, std::string> halves_of(const std::string& input) {
  const size_t at = input.find(divider);
  if (at == std::string::npos) return {input, ""};
  return {input.substr(0, at), input.substr(at + divider.size())};
}

}  // namespace weft::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer looks for these names.

/// Writes the seeds into the folder of `--seeds=FOLDER`. libFuzzer passes over such a flag.
extern "C" WEFT_API int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  weft::set_num_threads(1);
  constexpr std::string_view flag = "--seeds=";
  for (const std::string_view argument : std::span(*arguments, *count)) {
    if (!argument.starts_with(flag)) continue;
    const std::string start = std::string(argument.substr(flag.size())) + "/seed-";
    for (int number = 0; const std::string& seed : weft::fuzz::seeds()) {
      std::ofstream file(start + std::to_string(number++), std::ios::binary);
      weft::fuzz::require((file << seed << std::flush).good(), "the seeds can be written");
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  weft::fuzz::try_input({bytes, bytes + size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
