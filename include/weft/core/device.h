#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

#include "weft/core/export.h"

namespace weft {

/// Where a tensor lives. Naming a device is free; the first tensor on it checks that it exists.
class WEFT_API Device {
 public:
  enum class Type : uint8_t { cpu, cuda, meta };

  /// The CPU.
  constexpr Device() = default;
  /// Parses "cpu", "meta", "cuda" or "cuda:1".
  explicit Device(std::string_view name);
  explicit Device(int index) = delete;  // Write Device::cuda(index).

  [[nodiscard]] static constexpr Device cpu() { return {}; }
  /// The NVIDIA GPU with this number.
  [[nodiscard]] static Device cuda(int index = 0);
  /// Tensors on this device have a shape and a dtype, but no values and no memory.
  [[nodiscard]] static constexpr Device meta() { return {Type::meta, 0}; }
  /// The first GPU if there is a usable one, or else the CPU.
  [[nodiscard]] static Device best();

  [[nodiscard]] constexpr Type type() const { return type_; }
  [[nodiscard]] constexpr int index() const { return index_; }
  [[nodiscard]] constexpr bool is_cpu() const { return type_ == Type::cpu; }
  [[nodiscard]] constexpr bool is_cuda() const { return type_ == Type::cuda; }
  [[nodiscard]] constexpr bool is_meta() const { return type_ == Type::meta; }

  friend constexpr bool operator==(Device, Device) = default;

 private:
  constexpr Device(Type type, uint8_t index) : type_(type), index_(index) {}

  Type type_ = Type::cpu;
  uint8_t index_ = 0;
};

/// Makes `device` the default for tensors that this thread creates, until the scope ends.
class WEFT_API DeviceScope {
 public:
  [[nodiscard]] explicit DeviceScope(Device device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  Device previous_;
};

/// The device of the innermost `DeviceScope` on this thread, or the CPU.
[[nodiscard]] WEFT_API Device default_device();

/// Waits for the work queued on `device`. Reading a value waits by itself; this is for timing.
WEFT_API void synchronize(Device device);

/// "cpu", "meta" or "cuda:1".
[[nodiscard]] WEFT_API std::string to_string(Device device);
WEFT_API std::ostream& operator<<(std::ostream& out, Device device);

}  // namespace weft
