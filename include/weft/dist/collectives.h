#pragma once

#include <cstdint>
#include <vector>

#include "weft/core/tensor.h"

// Every rank makes the same calls in the same order, one thread at a time, with tensors of one
// shape, dtype and kind of device. If they do not, all of them throw. Autograd records none of it.
namespace weft::dist {

/// For bool, `sum` and `max` mean "any", and `product` and `min` mean "all". `avg` takes floats.
enum class ReduceOp : uint8_t { sum, avg, product, min, max };

/// Combines the ranks' tensors in place, and returns `tensor`. All the ranks get the same bits.
WEFT_API Tensor all_reduce(const Tensor& tensor, ReduceOp op = ReduceOp::sum);

/// Overwrites `tensor` with that of rank `src`, and returns it.
WEFT_API Tensor broadcast(const Tensor& tensor, int src);

/// A copy of each rank's tensor, in the order of the ranks.
[[nodiscard]] WEFT_API std::vector<Tensor> all_gather(const Tensor& tensor);

/// Returns once every rank has called it. It does not wait for work queued on a GPU.
WEFT_API void barrier();

}  // namespace weft::dist
