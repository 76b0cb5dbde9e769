#include "backends/cpu/simd/isa.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>

#include "core/fail.h"
#include "weft/core/cpu.h"

namespace weft {
namespace {

struct Candidate {
  std::string_view name;
  int64_t highway_target;
};

/// In the order of `Isa`, which is best first.
constexpr std::array<Candidate, 4> candidates{
    {{"avx512", HWY_AVX3}, {"avx2", HWY_AVX2}, {"neon", HWY_NEON}, {"fallback", ~int64_t{0}}}};

bool is_usable(const Candidate& candidate) {
  return (candidate.highway_target & HWY_TARGETS & hwy::SupportedTargets()) != 0;
}

}  // namespace

cpu::Isa cpu::detect_isa() {
  const Candidate* chosen = std::ranges::find_if(candidates, is_usable);
  const char* const forced = std::getenv("WEFT_ISA");  // NOLINT(concurrency-mt-unsafe)
  if (forced != nullptr && *forced != '\0') {
    const std::string_view best = chosen->name;
    chosen = std::ranges::find(candidates, forced, &Candidate::name);
    if (chosen == candidates.end()) {
      fail<DeviceError>("WEFT_ISA: \"{}\" is not one of avx512, avx2, neon and fallback", forced);
    }
    if (!is_usable(*chosen)) {
      fail<DeviceError>("WEFT_ISA: this processor lacks {}; its best is {}", forced, best);
    }
  }
  return static_cast<Isa>(chosen - candidates.begin());
}

std::string_view cpu_instruction_set() {
  return candidates[static_cast<size_t>(cpu::active_isa())].name;
}

}  // namespace weft
