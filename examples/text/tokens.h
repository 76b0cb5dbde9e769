#pragma once

#include <cstdint>
#include <vector>

namespace examples {

using Token = int64_t;
using Tokens = std::vector<Token>;

/// Far above any published vocabulary.
constexpr Token last_token = (1 << 24) - 1;

}  // namespace examples
