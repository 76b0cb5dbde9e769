#pragma once

// What nvcc gives a kernel, for the host's compiler. The runtime's functions keep the toolkit's own
// declarations, and the files one folder up define those that the plug-in calls.

#include <cuda_runtime_api.h>
#include <math.h>  // NOLINT(modernize-deprecated-headers): CUDA has its overloads outside std.

#include <bit>
#include <cstring>
#include <numbers>
#include <tuple>
#include <type_traits>
#include <utility>

#include "emulator/async_copies.h"
#include "emulator/streams.h"
#include "emulator/threads.h"

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

#define __launch_bounds__(...)
#define __CUDA_ARCH_LIST__ 900

// Plain `__shared__` would be one variable for each thread.
#undef __shared__
#define __shared__ declare_it_with_WEFT_SHARED

#define WEFT_SHARED(T, name, count) \
  static char name##_site;          \
  T* const name = static_cast<T*>(::weft::emulator::shared_array(&name##_site, sizeof(T) * (count)))

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(weft::emulator::shared_array(nullptr, 0));
}

template <int Bytes>
void start_copy(void* shared, const void* global, bool exist) {
  weft::emulator::start_copy(shared, exist ? global : nullptr, Bytes);
}
using weft::emulator::end_batch;
template <int Pending>
void wait_for_batches() {
  weft::emulator::wait_for_batches(Pending);
}

inline const uint3& threadIdx = weft::emulator::position.thread;
inline const uint3& blockIdx = weft::emulator::position.block;
inline const dim3& blockDim = weft::emulator::position.threads;
inline const dim3& gridDim = weft::emulator::position.blocks;

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...), "a launch copies bytes");
  return [&](Parameters... copies) {
    return weft::emulator::queue_kernel(*config, reinterpret_cast<const void*>(kernel),
                                        [=] { kernel(copies...); });
  }(std::forward<Arguments>(arguments)...);
}

inline void __syncthreads() { weft::emulator::meet_block(); }
inline void __syncwarp(unsigned mask = ~0U) { weft::emulator::meet_warp(mask, 0); }
inline void __threadfence() {}
inline void __threadfence_system() {}
template <class T>
T __ldcg(const T* address) {
  return *address;
}

/// The value of lane `source` of this thread's run of `width` lanes.
template <class T>
  requires std::is_arithmetic_v<T> && (sizeof(T) >= 4)
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  const int from = (weft::emulator::position.lane & -width) | (source & (width - 1));
  std::memcpy(&value, weft::emulator::meet_warp(mask, bits) + from, sizeof(T));
  return value;
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return __shfl_sync(mask, value, weft::emulator::position.lane ^ bits);
}

inline unsigned __match_any_sync(unsigned mask, unsigned value) {
  const uint64_t* const values = weft::emulator::meet_warp(mask, value);
  unsigned equal = 0;
  for (int lane = 0; lane < 32; ++lane) equal |= values[lane] == value ? 1U << lane : 0;
  return equal;
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  const unsigned alike = __match_any_sync(mask, vote != 0 ? 1 : 0);
  return vote != 0 ? alike : ~alike;
}

// Threads take turns only at barriers and shuffles, so any update is atomic.
template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  static_assert(!std::is_same_v<T, long> && !std::is_same_v<T, unsigned long>, "CUDA has none");
  return std::exchange(*address, *address + value);
}
inline unsigned atomicInc(unsigned* address, unsigned last) {
  return std::exchange(*address, *address >= last ? 0 : *address + 1);
}
inline unsigned atomicCAS(unsigned* address, unsigned expected, unsigned value) {
  return std::exchange(*address, *address == expected ? value : *address);
}

inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(static_cast<__uint128_t>(a) * b >> 64);
}
inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(uint64_t{a} * b >> 32);
}
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline void sincospi(double x, double* sine, double* cosine) {
  *sine = static_cast<double>(sinl(x * std::numbers::pi_v<long double>));
  *cosine = static_cast<double>(cosl(x * std::numbers::pi_v<long double>));
}
inline void sincospif(float x, float* sine, float* cosine) {
  *sine = static_cast<float>(sin(x * std::numbers::pi));
  *cosine = static_cast<float>(cos(x * std::numbers::pi));
}

// NOLINTEND(readability-identifier-naming)
