#pragma once

#include <map>
#include <string_view>

// Imitations of cuBLASLt and cuDNN. Each checks what the real one assumes, and takes every liberty
// with precision and order that its caller has left open.
namespace weft::emulator {

using Symbols = std::map<std::string_view, void*>;

[[nodiscard]] Symbols cublas_symbols();
[[nodiscard]] Symbols cudnn_symbols();

/// Ends the process unless `holds`. The real library would give a wrong answer, or crash.
void require(bool holds, const char* what);

[[nodiscard]] bool is_aligned(const void* address, size_t bytes);

/// Rounded to TF32's 11 bits.
[[nodiscard]] float as_tf32(float value);

}  // namespace weft::emulator

#define WEFT_SYMBOL(name) {#name, reinterpret_cast<void*>(&name)}
