#pragma once

// Highway compiles a file once per instruction set, by having it include itself. Such a file has
// its portable includes first, then
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "its/own/path.cpp"
//   #include <hwy/foreach_target.h>
//   #include "backends/cpu/simd/lanes.h"
// then its leaf loops in `HWY_NAMESPACE`, and last, under `HWY_ONCE`, the code that picks one.

#include <array>
#include <atomic>
#include <cstdint>

// The fallback is always the one-lane target. The emulated vectors divide by zero to give 0.
#define HWY_BROKEN_EMU128 1
// Every target costs build time and size, so only these are compiled.
#if defined(__aarch64__)
// Every such processor has NEON, so the compiler's own target is the only one. Naming `HWY_NEON`
// instead would also ask for the AES extension, which some lack.
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE_256 | HWY_SVE2 | HWY_SVE2_128)
#elif defined(WEFT_WITHOUT_AVX512)
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#endif

namespace weft::cpu {

enum class Isa : uint8_t { avx512, avx2, neon, fallback };

/// Throws if `WEFT_ISA` names one that does not exist, or that this build or processor lacks.
[[nodiscard]] Isa detect_isa();

[[nodiscard]] inline Isa active_isa() {
  // Not a plain static, whose guard would stay locked in a child that was forked meanwhile.
  static constinit std::atomic<int> isa = -1;
  if (isa.load(std::memory_order_relaxed) < 0) isa = static_cast<int>(detect_isa());
  return static_cast<Isa>(isa.load(std::memory_order_relaxed));
}

}  // namespace weft::cpu

/// The active instruction set's version of a function in `HWY_NAMESPACE`. Highway's own dispatch
/// is process-wide, so forcing a target through it would also change the host program's.
#define WEFT_FOR_ACTIVE_ISA(function)                                                       \
  std::array<decltype(HWY_CHOOSE_FALLBACK(function)), 4>{                                   \
      HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), &HWY_STATIC_DISPATCH(function), \
      HWY_CHOOSE_FALLBACK(function)}[static_cast<size_t>(::weft::cpu::active_isa())]
