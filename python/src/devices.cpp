// Devices, their memory, and what only NVIDIA GPUs have.

#include "bindings.h"
#include "weft/core/memory.h"

namespace weft::python {
namespace {

using Name = const std::string&;

void bind_memory(nb::module_& m) {
  nb::class_<MemoryStats>(m, "MemoryStats", "The bytes that Weft holds on a device.")
      .def_ro("allocated_bytes", &MemoryStats::allocated_bytes)
      .def_ro("peak_allocated_bytes", &MemoryStats::peak_allocated_bytes)
      .def_ro("cached_bytes", &MemoryStats::cached_bytes);
  def(
      m, "memory_stats", [](Name device) { return memory_stats(Device(device)); },
      "device"_a = "cpu");
  def(
      m, "reset_peak_memory_stats", [](Name device) { reset_peak_memory_stats(Device(device)); },
      "device"_a = "cpu");
  def(m, "empty_cache", [](Name device) { empty_cache(Device(device)); }, "device"_a = "cpu");
  def(
      m, "set_cache_limit",
      [](std::optional<int64_t> bytes, Name device) { set_cache_limit(bytes, Device(device)); },
      "bytes"_a.none(), "device"_a = "cpu");
}

void bind_streams(nb::module_& m) {
  def(
      m, "cuda_stream",
      [](Name device) { return reinterpret_cast<uintptr_t>(cuda_stream(Device(device))); },
      "device"_a);
  def(
      m, "wait_for_stream",
      [](Name device, uintptr_t stream) { wait_for_stream(Device(device), stream_at(stream)); },
      "device"_a, "stream"_a);
  def(
      m, "make_stream_wait",
      [](uintptr_t stream, Name device) { make_stream_wait(stream_at(stream), Device(device)); },
      "stream"_a, "device"_a);
}

}  // namespace

void bind_devices(nb::module_& m, TensorClass& tensor) {
  def(m, "best_device", [] { return to_string(Device::best()); });
  def(m, "cuda_device_count", &cuda_device_count);
  def(m, "synchronize", [](Name device) { synchronize(Device(device)); }, "device"_a);
  m.def("set_allow_tf32", &set_allow_tf32, "allowed"_a);
  m.def("is_tf32_allowed", &is_tf32_allowed);
  m.def("use_deterministic_algorithms", &use_deterministic_algorithms, "mode"_a);
  m.def("are_deterministic_algorithms_enabled", &are_deterministic_algorithms_enabled);
  def(tensor, "pin_memory", &pin_memory);
  def(tensor, "is_pinned", &is_pinned);
  bind_memory(m);
  bind_streams(m);
}

}  // namespace weft::python
