#include "backends/cpu/kernels.h"
#include "core/fail.h"

namespace weft::cpu {
#define WEFT_UNWRITTEN(name)                                  \
  [[gnu::weak]] void run(const kernel::name&, Views, Views) { \
    fail<Error>(#name " is not written");                     \
  }
WEFT_UNWRITTEN(RmspropStep)
}  // namespace weft::cpu
