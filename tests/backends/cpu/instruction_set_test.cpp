#include <cerrno>
#include <cstdlib>
#include <string>

#include "support/expect.h"

namespace weft::test {
namespace {

/// Asks the processor without Highway.
std::vector<std::string> sets_from_the_best() {
  std::vector<std::string> sets;
#if defined(__x86_64__)
#ifndef WEFT_WITHOUT_AVX512
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    sets.emplace_back("avx512");
  }
#endif
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.emplace_back("avx2");
#endif
#if defined(__aarch64__)
  sets.emplace_back("neon");
#else
  sets.emplace_back("fallback");
#endif
  return sets;
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment.

TEST(InstructionSet, IsTheOneThatThisRunAskedFor) {
  const char* const forced = std::getenv("WEFT_ISA");
  EXPECT_EQ(cpu_instruction_set(), forced != nullptr ? forced : sets_from_the_best().front());
}

// Otherwise a set that was wrongly refused would only show as a skipped suite.
TEST(InstructionSet, IsRefusedOnlyIfTheProcessorLacksIt) {
  const std::vector<std::string> present = sets_from_the_best();
  for (const std::string name : {"avx512", "avx2", "neon", "fallback", "sse1"}) {
    const std::string command =
        "WEFT_ISA=" + name + " '" + program_invocation_name + "' --gtest_list_tests >/dev/null";
    const int status = std::system(command.c_str());
    EXPECT_EQ(WEXITSTATUS(status), std::ranges::count(present, name) == 1 ? 0 : 77) << name;
  }
}

// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace weft::test
