#include "dispatch/backend.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>

#include "core/fail.h"
#include "core/fork.h"
#include "dispatch/plug_in.h"
#include "weft/core/cuda.h"

namespace weft {
namespace {

struct Plugin {
  const PlugIn* backend = nullptr;
  std::string why_not;
};

std::filesystem::path library_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&backend_for), &library);
  std::error_code ignored;
  return std::filesystem::absolute(library.dli_fname, ignored).parent_path();
}

std::filesystem::path plugin_folder() {
  const char* const chosen = secure_getenv("WEFT_PLUGIN_DIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : library_folder();
}

Plugin open_plugin(const std::string& file) {
#ifdef WEFT_STATIC
  // A plug-in links the shared library, which would be a second Weft in this process.
  return {nullptr, "a static Weft has no CUDA plug-in, so link the shared library"};
#endif
  const std::string path = plugin_folder() / file;
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    return {nullptr, text("this build of Weft has no CUDA plug-in ({} does not exist)", path)};
  }
  // Never closed: tensors on its devices may live until the process ends.
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = library != nullptr ? dlsym(library, "weft_backend") : nullptr;
  if (entry == nullptr) return {nullptr, dlerror()};  // NOLINT(concurrency-mt-unsafe): not in glibc

  const char* reason = "";
  const PlugIn* const backend = reinterpret_cast<BackendEntry*>(entry)(backend_version, &reason);
  return {backend, reason};
}

const Plugin& cuda_plugin() {
  // Not a plain static, whose guard would stay locked in a child that was forked meanwhile.
  static constinit ForkSafeMutex opening;
  static constinit std::atomic<const Plugin*> plugin = nullptr;
  if (plugin == nullptr) {
    const std::lock_guard lock(opening);
    if (plugin == nullptr) plugin = new Plugin(open_plugin("libweft_cuda.so"));
  }
  return *plugin;
}

[[gnu::noinline]] const PlugIn* cuda_backend(Device device) {
  const Plugin& cuda = cuda_plugin();
  if (cuda.backend == nullptr) {
    fail<DeviceError>("cannot use {}: {}; Device::best() falls back to the CPU", device,
                      cuda.why_not);
  }
  if (const int count = cuda.backend->device_count(); device.index() >= count) {
    fail<DeviceError>("cannot use {}: the last device is cuda:{}", device, count - 1);
  }
  return cuda.backend;
}

}  // namespace

const Backend* backend_for(Device device) {
  if (device.is_cuda()) return cuda_backend(device);
  return device.is_cpu() ? &cpu_backend() : nullptr;
}

const PlugIn& plug_in_for(std::string_view op, Device device) {
  if (!device.is_cuda()) fail<DeviceError>("{}: needs a CUDA device, but got {}", op, device);
  return *cuda_backend(device);
}

int cuda_device_count() {
  const PlugIn* const backend = cuda_plugin().backend;
  return backend != nullptr ? backend->device_count() : 0;
}

Device Device::best() { return cuda_device_count() > 0 ? cuda() : cpu(); }

void synchronize(Device device) {
  if (const Backend* backend = backend_for(device)) backend->synchronize(device);
}

}  // namespace weft
