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
constexpr std::array<Candidate, 4> candidates{{{"avx512", HWY_AVX3},
                                               {"avx2", HWY_AVX2},
                                               {"neon", HWY_ARCH_ARM_A64 ? HWY_STATIC_TARGET : 0},
                                               {"fallback", HWY_EMU128 | HWY_SCALAR}}};

bool is_built(const Candidate& candidate) { return (candidate.highway_target & HWY_TARGETS) != 0; }

bool is_usable(const Candidate& candidate) {
  // The rest of the library is compiled for the static target, so the processor has that one.
  return is_built(candidate) &&
         (candidate.highway_target & (HWY_STATIC_TARGET | hwy::SupportedTargets())) != 0;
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
      fail<DeviceError>("WEFT_ISA: this {} lacks {}; the best here is {}",
                        is_built(*chosen) ? "processor" : "build", forced, best);
    }
  }
  return static_cast<Isa>(chosen - candidates.begin());
}

std::string_view cpu_instruction_set() {
  return candidates[static_cast<size_t>(cpu::active_isa())].name;
}

}  // namespace weft
