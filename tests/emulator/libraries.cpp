// Takes the place of core/shared_library.cpp.

#include "emulator/libraries.h"

#include <bit>
#include <cmath>

#include "core/fail.h"
#include "core/shared_library.h"
#include "emulator/threads.h"

namespace weft::emulator {

void require(bool holds, const char* what) {
  if (!holds) die(what);
}

bool is_aligned(const void* address, size_t bytes) {
  return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

float as_tf32(float value) {
  constexpr uint32_t dropped = (1U << 13) - 1;
  const uint32_t bits = (std::bit_cast<uint32_t>(value) + dropped / 2) & ~dropped;
  return std::isfinite(value) ? std::bit_cast<float>(bits) : value;
}

}  // namespace weft::emulator

namespace weft {

SharedLibrary::SharedLibrary(std::string_view op, const char* file) : op_(op), file_(file) {
  const bool is_cudnn = std::string_view(file).starts_with("libcudnn");
  handle_ =
      new emulator::Symbols(is_cudnn ? emulator::cudnn_symbols() : emulator::cublas_symbols());
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
  const auto& symbols = *static_cast<const emulator::Symbols*>(handle_);
  if (!symbols.contains(name)) fail<DeviceError>("{}: the emulated {} has no {}", op_, file_, name);
  return {symbols.at(name)};
}

}  // namespace weft
