#pragma once

#include "dispatch/backend.h"

namespace weft {

/// Rises with every change to this file, to backend.h, to kernels/ or to the elementwise table.
inline constexpr int backend_version = 2;

/// A plug-in's one entry point, `weft_backend`, with C linkage. It returns a back end that lives
/// for ever; or null and a reason, when it was built for another version or finds no device.
using BackendEntry = const Backend*(int version, const char** reason);

}  // namespace weft
