#include "weft/core/device.h"

#include <charconv>
#include <ostream>
#include <utility>

#include "core/fail.h"
#include "core/thread_state.h"

namespace weft {
namespace {

Device parse_device(std::string_view name) {
  if (name == "cpu") return Device::cpu();
  if (name == "meta") return Device::meta();
  if (name == "cuda") return Device::cuda();

  constexpr std::string_view prefix = "cuda:";
  if (name.starts_with(prefix)) {
    int index = 0;
    const char* const end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + prefix.size(), end, index);
    if (parsed.ec == std::errc{} && parsed.ptr == end) return Device::cuda(index);
  }
  fail<DeviceError>("Device: there is no device \"{}\"; use cpu, meta, cuda or cuda:INDEX", name);
}

}  // namespace

Device::Device(std::string_view name) : Device(parse_device(name)) {}

Device Device::cuda(int index) {
  if (index < 0 || index > UINT8_MAX) {
    fail<DeviceError>("Device: the CUDA index {} is not between 0 and {}", index, UINT8_MAX);
  }
  return {Type::cuda, static_cast<uint8_t>(index)};
}

DeviceScope::DeviceScope(Device device)
    : previous_(std::exchange(thread_state.default_device, device)) {}
DeviceScope::~DeviceScope() { thread_state.default_device = previous_; }

Device default_device() { return thread_state.default_device; }

std::string to_string(Device device) {
  if (device.is_cuda()) return text("cuda:{}", device.index());
  return device.is_cpu() ? "cpu" : "meta";
}

std::ostream& operator<<(std::ostream& out, Device device) { return out << to_string(device); }

}  // namespace weft
