#pragma once

namespace weft::kernel {

/// x, index (int64) -> y, contiguous. An index out of range is an `IndexError`.
struct IndexSelect {
  int dim;
};

/// x, index (int64), source -> y, contiguous. An index out of range is an `IndexError`.
struct IndexAdd {
  int dim;
};

/// labels (int64) -> y, contiguous. A label out of range is an `IndexError`.
struct OneHot {};

}  // namespace weft::kernel

#define WEFT_INDEXING_KERNELS(X) X(IndexSelect) X(IndexAdd) X(OneHot)
