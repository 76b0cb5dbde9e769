#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/core/tensor.h"

namespace weft {

// Joining

/// The tensors end to end along `dim`, in the dtype that they promote to. The result is
/// channels-last if they all are.
[[nodiscard]] WEFT_API Tensor cat(std::vector<Tensor> tensors, int64_t dim = 0);

/// Tensors of one shape, side by side along a new dimension.
[[nodiscard]] WEFT_API Tensor stack(std::vector<Tensor> tensors, int64_t dim = 0);

// Views. The pieces of one call share one step of the backward pass, so `unbind` is much cheaper
// to differentiate than `x[i]` in a loop.

/// Pieces of `size` entries along `dim`. The last may be shorter.
[[nodiscard]] WEFT_API std::vector<Tensor> split(Tensor x, int64_t size, int64_t dim = 0);
/// Pieces of the given sizes, which must add up to the size of `dim`.
[[nodiscard]] WEFT_API std::vector<Tensor> split(Tensor x, const std::vector<int64_t>& sizes,
                                                 int64_t dim = 0);

/// `split` with the smallest size that gives at most `chunks` pieces.
[[nodiscard]] WEFT_API std::vector<Tensor> chunk(Tensor x, int64_t chunks, int64_t dim = 0);

/// Every entry along `dim`, without that dimension.
[[nodiscard]] WEFT_API std::vector<Tensor> unbind(Tensor x, int64_t dim = 0);

/// Replaces `dim1` and `dim2` by a last dimension that runs along their diagonal. A positive
/// `offset` is above the main one.
[[nodiscard]] WEFT_API Tensor diagonal(Tensor x, int64_t offset = 0, int64_t dim1 = 0,
                                       int64_t dim2 = 1);

// Rearranged copies

/// Tiles `x`, `repeats[d]` times along each dimension. Extra repeats add leading dimensions.
[[nodiscard]] WEFT_API Tensor repeat(Tensor x, const Shape& repeats);

struct RepeatInterleaveOptions {
  detail::ByName _{};
  /// The sum of the repeats. With it, a tensor of repeats may be on the meta device.
  std::optional<int64_t> output_size{};
};

/// Repeats each entry along `dim`, or of the flattened `x`, where it stands. `repeats` is a number,
/// or an int32 or int64 vector with one count per entry.
[[nodiscard]] WEFT_API Tensor repeat_interleave(Tensor x, Operand repeats,
                                                const RepeatInterleaveOptions& options = {});
// A template only so that it loses ties: GCC 12 would read `{.output_size = 1}` as dimension 1.
template <class = void>
[[nodiscard]] Tensor repeat_interleave(Tensor x, Operand repeats, int64_t dim,
                                       const RepeatInterleaveOptions& options = {});
extern template WEFT_API Tensor repeat_interleave(Tensor, Operand, int64_t,
                                                  const RepeatInterleaveOptions&);

/// Reverses the order of the entries along each of `dims`.
[[nodiscard]] WEFT_API Tensor flip(Tensor x, const Dims& dims);

/// Moves the entries `shifts[i]` places along `dims[i]`; those that pass one end come in at the
/// other. Without `dims`, one shift moves the elements in row-major order.
[[nodiscard]] WEFT_API Tensor roll(Tensor x, const Shape& shifts, const Dims& dims = {});

/// What `pad` puts before and after `a b c`.
enum class PadMode : uint8_t {
  constant,   ///< `0 0 | a b c | 0 0`
  reflect,    ///< `c b | a b c | b a`
  replicate,  ///< `a a | a b c | c c`
  circular,   ///< `b c | a b c | a b`
};

struct PadOptions {
  detail::ByName _{};
  PadMode mode = PadMode::constant;
  Scalar value = 0;  ///< The constant.
};

/// `amounts` is a pair, before and after, for each dimension from the last backwards:
/// `{left, right, top, bottom}` for an image. A negative amount crops.
[[nodiscard]] WEFT_API Tensor pad(Tensor x, const std::vector<int64_t>& amounts,
                                  const PadOptions& options = {});

}  // namespace weft
