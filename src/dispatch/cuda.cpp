// The settings that the CUDA plug-in reads, and the public face of its streams.

#include "weft/core/cuda.h"

#include <atomic>

#include "dispatch/plug_in.h"

namespace weft {
namespace {

constinit std::atomic<bool> tf32_allowed = false;
constinit std::atomic<bool> deterministic = true;

}  // namespace

void set_allow_tf32(bool allowed) { tf32_allowed = allowed; }
bool is_tf32_allowed() { return tf32_allowed; }

void use_deterministic_algorithms(bool mode) { deterministic = mode; }
bool are_deterministic_algorithms_enabled() { return deterministic; }

CudaStream cuda_stream(Device device) { return plug_in_for("cuda_stream", device).stream(device); }

void wait_for_stream(Device device, CudaStream stream) {
  const PlugIn& plug_in = plug_in_for("wait_for_stream", device);
  plug_in.order_streams(device, stream, plug_in.stream(device));
}

void make_stream_wait(CudaStream stream, Device device) {
  const PlugIn& plug_in = plug_in_for("make_stream_wait", device);
  plug_in.order_streams(device, plug_in.stream(device), stream);
}

}  // namespace weft
