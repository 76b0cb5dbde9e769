#include "core/shared_library.h"

#include <dlfcn.h>

#include "core/fail.h"

namespace weft {

SharedLibrary::SharedLibrary(std::string_view op, const char* file)
    : op_(op), file_(file), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    fail<DeviceError>(
        "{}: on a GPU this needs {}, which did not load ({}); install it, or add its folder to "
        "LD_LIBRARY_PATH. PyTorch's wheels have it under site-packages/nvidia",
        op, file, dlerror());
  }
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) {
    fail<DeviceError>("{}: the {} that was found has no {}; install a newer one", op_, file_, name);
  }
  return {address};
}

}  // namespace weft
