#pragma once

#include "workloads.h"

namespace bench {

/// The median seconds per step over about `budget` seconds, found as peers/torch_workloads.py does.
double median_seconds(const Step& step, weft::Device device, double budget);

}  // namespace bench
