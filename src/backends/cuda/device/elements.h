#pragma once

#include <cuda_runtime.h>

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "core/convert.h"
#include "core/layout.h"

// Reading and writing tensors of any dtype. The dtype is data, and all threads branch the same way
// on it, so a new one adds a few instructions to each kernel instead of another copy of it.
namespace weft::cuda {

/// `convert`, with the GPU's own instructions for the half types.
template <class To, class From>
__device__ To cast(From value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<From, Float16> && !std::is_same_v<To, From>) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return cast<To>(wide);
  } else if constexpr (std::is_same_v<To, Float16> && std::is_same_v<From, float>) {
    To narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(value));
    return narrow;
  } else if constexpr (std::is_same_v<To, BFloat16> && std::is_same_v<From, float> &&
                       __CUDA_ARCH__ >= 800) {
    To narrow;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(value));
    return narrow;
  } else
#endif
    return convert<To>(value);
}

/// The most that a thread moves in one instruction.
inline constexpr int widest_access = 16;

/// Whether `width` neighbouring elements can be moved in one access, at every multiple of `width`
/// from the start of `view`.
[[nodiscard]] inline bool has_aligned_packs(const View& view, int width) {
  const int64_t bytes = width * element_size(view.dtype);
  return bytes <= widest_access && reinterpret_cast<uintptr_t>(view.data) % bytes == 0;
}

/// The built-in type that moves `Bytes` bytes in one aligned access.
template <size_t Bytes>
using Access = std::conditional_t<
    Bytes == 16, uint4,
    std::conditional_t<Bytes == 8, uint2,
                       std::conditional_t<Bytes == 4, uint32_t,
                                          std::conditional_t<Bytes == 2, uint16_t, uint8_t>>>>;

/// `Bytes` bytes in as few accesses as it takes, from an address that suits the first.
template <size_t Bytes>
__device__ auto load_units(const void* from) {
  using Unit = Access<(Bytes < widest_access ? Bytes : widest_access)>;
  std::array<Unit, Bytes / sizeof(Unit)> units{};
#pragma unroll
  for (size_t i = 0; i < units.size(); ++i) units[i] = static_cast<const Unit*>(from)[i];
  return units;
}

/// The widest access that keeps to the alignment of some addresses and lengths in bytes.
class CommonUnit {
 public:
  explicit CommonUnit(auto... places) { add(places...); }

  void add(auto... places) { bits_ |= (std::bit_cast<uint64_t>(places) | ...); }
  [[nodiscard]] int64_t bytes() const { return int64_t{1} << std::countr_zero(bits_); }

  /// Calls `visitor.operator()<Unit>()` with the type of that access.
  template <class Visitor>
  void visit(const Visitor& visitor) const {
    switch (bytes()) {
      case 1: return visitor.template operator()<Access<1>>();
      case 2: return visitor.template operator()<Access<2>>();
      case 4: return visitor.template operator()<Access<4>>();
      case 8: return visitor.template operator()<Access<8>>();
      default: return visitor.template operator()<Access<16>>();
    }
  }

 private:
  uint64_t bits_ = widest_access;
};

/// Device memory, read and written as `T`. Positions are in elements. If `AnyDType` is false, its
/// dtype is a floating-point one that is computed in `T`.
template <class T, bool AnyDType = true>
struct Elements {
  Elements() = default;
  constexpr Elements(std::byte* start, DType stored) : data(start), dtype(stored) {}
  Elements(T* start) : data(reinterpret_cast<std::byte*>(start)) {}
  Elements(const View& view) : data(view.data), dtype(view.dtype) {}
  /// One that is absent is false.
  Elements(const View* view) : Elements(view != nullptr ? Elements(*view) : Elements()) {}

  constexpr explicit operator bool() const { return data != nullptr; }

  /// Calls `visitor(pointer)` with `data` as a pointer to its own type.
  template <class Visitor>
  __device__ __forceinline__ void visit(const Visitor& visitor) const {
    if (dtype == dtype_of<T> || (!AnyDType && sizeof(T) == 8)) {
      visitor(reinterpret_cast<T*>(data));
    } else if (dtype == bfloat16) {
      visitor(reinterpret_cast<BFloat16*>(data));
    } else if (dtype == float16 || !AnyDType) {
      visitor(reinterpret_cast<Float16*>(data));
    } else if constexpr (AnyDType) {
      switch (dtype) {
        case bool_: visitor(reinterpret_cast<bool*>(data)); break;
        case uint8: visitor(reinterpret_cast<uint8_t*>(data)); break;
        case int8: visitor(reinterpret_cast<int8_t*>(data)); break;
        case int16: visitor(reinterpret_cast<int16_t*>(data)); break;
        case int32: visit_unless_own<int32_t>(visitor); break;
        case int64: visit_unless_own<int64_t>(visitor); break;
        case float32: visit_unless_own<float>(visitor); break;
        default: visit_unless_own<double>(visitor); break;
      }
    }
  }

  [[nodiscard]] __device__ T load(int64_t at) const {
    T value{};
    visit([&](const auto* stored) { value = read(stored + at); });
    return value;
  }

  __device__ void store(int64_t at, T value) const {
    visit([&]<class Stored>(Stored* stored) { stored[at] = cast<Stored>(value); });
  }

  /// The first `count` of `Width` elements that lie `step` apart, and `padding` for the rest.
  template <int Width>
  [[nodiscard]] __device__ std::array<T, Width> load_some(int64_t at, int64_t step, int count,
                                                          T padding = 0) const {
    std::array<T, Width> values{};
    visit([&](const auto* stored) {
#pragma unroll
      for (int i = 0; i < Width; ++i)
        values[i] = i < count ? read(stored + at + i * step) : padding;
    });
    return values;
  }

  template <size_t Width>
  __device__ void store_some(int64_t at, int64_t step, int count,
                             const std::array<T, Width>& values) const {
    visit([&]<class Stored>(Stored* stored) {
#pragma unroll
      for (int i = 0; i < static_cast<int>(Width); ++i) {
        if (i < count) stored[at + i * step] = cast<Stored>(values[i]);
      }
    });
  }

  // A pack is `Width` neighbours that move in one access: see `has_aligned_packs`.

  template <int Width>
  [[nodiscard]] __device__ std::array<T, Width> load_pack(int64_t at) const {
    return unpack<Width>(fetch<Width>(at));
  }

  /// The same in as many accesses as it takes, from an address that suits the first.
  template <int Width>
  [[nodiscard]] __device__ std::array<T, Width> load_packs(int64_t at) const {
    std::array<T, Width> values{};
    visit([&]<class Stored>(const Stored* stored) {
      values = widen<Stored, Width>(load_units<Width * sizeof(Stored)>(stored + at));
    });
    return values;
  }

  /// The two halves of `load_pack`. A thread stalls only when it first uses what it has loaded, so
  /// to fetch several packs before unpacking any keeps more of them in flight.
  template <int Width>
  [[nodiscard]] __device__ uint4 fetch(int64_t at) const {
    uint4 bits{};
    visit([&]<class Stored>(const Stored* stored) {
      if constexpr (Width * sizeof(Stored) <= widest_access) {
        const auto loaded = *reinterpret_cast<const Access<Width * sizeof(Stored)>*>(stored + at);
        memcpy(&bits, &loaded, sizeof(loaded));
      }
    });
    return bits;
  }

  template <int Width>
  [[nodiscard]] __device__ std::array<T, Width> unpack(uint4 bits) const {
    std::array<T, Width> values{};
    visit([&]<class Stored>(const Stored* /*stored*/) {
      if constexpr (Width * sizeof(Stored) <= widest_access) values = widen<Stored, Width>(bits);
    });
    return values;
  }

  template <size_t Width>
  __device__ void store_pack(int64_t at, const std::array<T, Width>& values) const {
    visit([&]<class Stored>(Stored* stored) {
      if constexpr (Width * sizeof(Stored) <= widest_access) {
        std::array<Stored, Width> items{};
#pragma unroll
        for (size_t i = 0; i < Width; ++i) items[i] = cast<Stored>(values[i]);
        *reinterpret_cast<Access<sizeof(items)>*>(stored + at) =
            std::bit_cast<Access<sizeof(items)>>(items);
      }
    });
  }

  std::byte* data = nullptr;
  DType dtype = dtype_of<T>;

 private:
  template <class Stored, class Visitor>
  __device__ __forceinline__ void visit_unless_own(const Visitor& visitor) const {
    if constexpr (!std::is_same_v<Stored, T>) visitor(reinterpret_cast<Stored*>(data));
  }

  /// The first `Width` elements that lie in `bits`.
  template <class Stored, int Width, class Bits>
  static __device__ std::array<T, Width> widen(const Bits& bits) {
    using Plain = std::conditional_t<std::is_same_v<Stored, bool>, uint8_t, Stored>;
    const auto items = std::bit_cast<std::array<Plain, sizeof(Bits) / sizeof(Stored)>>(bits);
    std::array<T, Width> values{};
#pragma unroll
    for (int i = 0; i < Width; ++i) values[i] = cast<T>(static_cast<Stored>(items[i]));
    return values;
  }

  template <class Stored>
  static __device__ T read(const Stored* element) {
    if constexpr (std::is_same_v<Stored, bool>) {
      // Borrowed memory may hold any byte.
      return cast<T>(*reinterpret_cast<const uint8_t*>(element) != 0);
    } else {
      return cast<T>(*element);
    }
  }
};

/// float64 as `double`, or float32, float16 or bfloat16 as `float`.
template <class T>
using Reals = Elements<T, false>;

}  // namespace weft::cuda
