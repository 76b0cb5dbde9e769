#pragma once

#include <string>

namespace demo {

/// Throws if saving to `path` would fail, so that a run is not wasted. It leaves nothing behind.
void check_writable(const std::string& path);

}  // namespace demo
