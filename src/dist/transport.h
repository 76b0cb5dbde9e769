#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "core/tensor_impl.h"
#include "dist/communicator.h"
#include "weft/dist/collectives.h"

namespace weft::dist {

/// Moves the tensors of one kind of device between ranks, which have agreed on each call. The
/// tensors are contiguous, 1-d, not empty and outside any graph.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Nothing may touch `values` until `finish`.
  virtual void start_all_reduce(const Tensor& values, ReduceOp op) = 0;
  /// Moves what has been started along, without waiting for another rank.
  virtual void advance() = 0;
  /// After it, ops see the results of all that has been started.
  virtual void finish() = 0;

  virtual void broadcast(const Tensor& values, int root) = 0;
  /// `all` has room for every rank's values, one after another.
  virtual void all_gather(const Tensor& own, const Tensor& all) = 0;
};

/// Gradients go apart from the rest, since their buckets leave at other moments on each rank.
enum class Lane : uint8_t { calls, gradients };

[[nodiscard]] std::unique_ptr<Transport> make_mpi_transport(const Communicator& ranks,
                                                            int64_t chunk_bytes);

/// Throws a `DeviceError` in the name of `op` if NCCL cannot be had.
void load_nccl(std::string_view op);
[[nodiscard]] std::unique_ptr<Transport> make_nccl_transport(const Communicator& ranks, Device gpu,
                                                             Lane lane);

/// `impl()` without its check, which the main library hides.
[[nodiscard]] inline const TensorImpl& inside(const Tensor& defined) {
  return *detail::TensorAccess::pointer(defined);
}

[[nodiscard]] inline int64_t bytes_in(const Tensor& tensor) {
  return tensor.numel() * element_size(tensor.dtype());
}

/// Half types are combined in float32, and rounded once.
[[nodiscard]] constexpr DType accumulator_of(DType dtype) {
  return dtype == float16 || dtype == bfloat16 ? float32 : dtype;
}

}  // namespace weft::dist
