#pragma once

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <stdexcept>
#include <variant>

#include "dispatch/formula.h"
#include "dispatch/kernels.h"

namespace weft::test {

/// Which kernels and formulas the stand-in plug-in has been asked to run.
struct LaunchLog {
  void clear() {
    for (std::atomic<bool>& launched : kernels) launched = false;
    for (std::atomic<bool>& launched : formulas) launched = false;
  }

  std::array<std::atomic<bool>, std::variant_size_v<Kernel>> kernels{};
  std::array<std::atomic<bool>, weft::formulas.size()> formulas{};
};

inline LaunchLog& stand_in_log() {
  void* const library = dlopen(WEFT_STAND_IN_DIR "/libweft_cuda.so", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) throw std::runtime_error("Weft has not loaded the stand-in plug-in");
  return *static_cast<LaunchLog*>(dlsym(library, "weft_stand_in_log"));
}

}  // namespace weft::test
