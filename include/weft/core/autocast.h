#pragma once

#include <optional>

#include "weft/core/dtype.h"
#include "weft/core/export.h"
#include "weft/core/options.h"

namespace weft {

struct AutocastOptions {
  detail::ByName _{};
  bool enabled = true;  ///< False turns off an outer `Autocast` too.
};

/// Mixed precision on this thread, on every device, until the scope ends. Products and
/// convolutions run in `dtype`, which is bfloat16 or float16, and ops that need the range run in
/// float32. Weights stay float32, and so do their gradients. `Autocast(float32)` turns it off.
class WEFT_API Autocast {
 public:
  [[nodiscard]] explicit Autocast(DType dtype, const AutocastOptions& options = {});
  ~Autocast();
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;

 private:
  std::optional<DType> previous_;
};

/// Whether this thread is inside an `Autocast` that is on.
[[nodiscard]] WEFT_API bool is_autocast_enabled();
/// The dtype that products of float32 tensors run in on this thread: float32 outside `Autocast`.
[[nodiscard]] WEFT_API DType get_autocast_dtype();

}  // namespace weft
