#pragma once

#include "weft/core/export.h"

namespace weft {

/// Until the scope ends, the first op on this thread that turns inputs without a NaN into a result
/// with one throws an `AutogradError` that names it. So does the first such step of a backward
/// pass. Every tensor is read once more, so it is for finding a fault, not for training.
class WEFT_API DetectAnomaly {
 public:
  [[nodiscard]] explicit DetectAnomaly(bool enabled = true);
  ~DetectAnomaly();
  DetectAnomaly(const DetectAnomaly&) = delete;
  DetectAnomaly& operator=(const DetectAnomaly&) = delete;

 private:
  bool previous_;
};

}  // namespace weft
