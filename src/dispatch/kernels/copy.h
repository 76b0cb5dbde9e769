#pragma once

namespace weft::kernel {

/// x -> y. Broadcasts and converts.
struct Copy {};

/// x -> y, on different devices. Both are dense, with one layout. Returns once the host's side may
/// be read or reused.
struct Transfer {};

}  // namespace weft::kernel

#define WEFT_COPY_KERNELS(X) X(Copy) X(Transfer)
