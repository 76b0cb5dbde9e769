#pragma once

#include <cstdlib>
#include <string_view>

// What the environment asks of the plug-in. Each is read once.
namespace weft::cuda {

[[nodiscard]] inline bool is_switched_on(const char* variable) {
  const char* const value = secure_getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

[[nodiscard]] inline bool is_cudnn_wanted() {
  static const bool wanted = !is_switched_on("WEFT_NO_CUDNN");
  return wanted;
}

/// Those for products, convolution and attention, which NVIDIA's libraries can do in their place.
[[nodiscard]] inline bool are_own_kernels_wanted() {
  static const bool wanted = !is_switched_on("WEFT_PREFER_CUDA_LIBRARIES");
  return wanted;
}

}  // namespace weft::cuda
