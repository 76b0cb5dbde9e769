#pragma once

#include "weft/core/export.h"

namespace weft {

/// Whether ops on this thread are recorded for `backward`.
[[nodiscard]] WEFT_API bool is_grad_enabled();

/// Stops this thread from recording ops, until the scope ends.
class WEFT_API NoGrad {
 public:
  [[nodiscard]] NoGrad();
  ~NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;

 private:
  bool previous_;
};

/// Records again inside a `NoGrad`, until the scope ends. `EnableGrad{false}` is a `NoGrad`.
class WEFT_API EnableGrad {
 public:
  [[nodiscard]] explicit EnableGrad(bool enabled = true);
  ~EnableGrad();
  EnableGrad(const EnableGrad&) = delete;
  EnableGrad& operator=(const EnableGrad&) = delete;

 private:
  bool previous_;
};

}  // namespace weft
