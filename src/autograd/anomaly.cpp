#include "weft/autograd/anomaly.h"

#include <utility>

#include "core/thread_state.h"

namespace weft {

DetectAnomaly::DetectAnomaly(bool enabled)
    : previous_(std::exchange(thread_state.detects_anomaly, enabled)) {}
DetectAnomaly::~DetectAnomaly() { thread_state.detects_anomaly = previous_; }

}  // namespace weft
