#pragma once

#include <cstdint>
#include <string_view>

#include "weft/core/tensor.h"

namespace weft {

/// One entry along `dim`, without that dimension. An error calls the dimension `named_dim`.
[[nodiscard]] Tensor picked(std::string_view op, Tensor x, int dim, int64_t position,
                            int named_dim);

/// A range of entries along `dim`; `x` itself if that is all of them.
[[nodiscard]] Tensor sliced(std::string_view op, Tensor x, int dim, const Slice& range);

}  // namespace weft
