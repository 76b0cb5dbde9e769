#pragma once

// Every kernel that a back end runs, as plain attributes. Each one's comment gives its contract as
// "inputs -> outputs". Ops have checked shapes and dtypes by the time that a kernel is launched.
// Unless a contract says otherwise, views have any strides and outputs are not empty.

#include <variant>

#include "dispatch/kernels/attention.h"
#include "dispatch/kernels/copy.h"
#include "dispatch/kernels/creation.h"
#include "dispatch/kernels/elementwise.h"
#include "dispatch/kernels/images.h"
#include "dispatch/kernels/indexing.h"
#include "dispatch/kernels/loss.h"
#include "dispatch/kernels/norms.h"
#include "dispatch/kernels/optimizers.h"
#include "dispatch/kernels/products.h"
#include "dispatch/kernels/random.h"
#include "dispatch/kernels/reduction.h"
#include "dispatch/kernels/user.h"

/// Calls `X(name)` for each kernel.
#define WEFT_KERNELS(X)       \
  WEFT_COPY_KERNELS(X)        \
  WEFT_CREATION_KERNELS(X)    \
  WEFT_RANDOM_KERNELS(X)      \
  WEFT_ELEMENTWISE_KERNELS(X) \
  WEFT_REDUCTION_KERNELS(X)   \
  WEFT_LOSS_KERNELS(X)        \
  WEFT_INDEXING_KERNELS(X)    \
  WEFT_PRODUCTS_KERNELS(X)    \
  WEFT_IMAGES_KERNELS(X)      \
  WEFT_NORMS_KERNELS(X)       \
  WEFT_ATTENTION_KERNELS(X)   \
  WEFT_OPTIMIZERS_KERNELS(X)  \
  WEFT_USER_KERNELS(X)

namespace weft {

template <class Dropped, class... Kernels>
using VariantOfRest = std::variant<Kernels...>;

#define WEFT_ALTERNATIVE(name) , kernel::name
/// A back end visits this with one overload per kernel, so a missing kernel does not link.
using Kernel = VariantOfRest<void WEFT_KERNELS(WEFT_ALTERNATIVE)>;
#undef WEFT_ALTERNATIVE

}  // namespace weft
