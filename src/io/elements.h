#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "core/function_ref.h"
#include "io/file.h"
#include "weft/core/tensor.h"

// Between tensors and their bytes in a file.
namespace weft::io {

static_assert(std::endian::native == std::endian::little, "Elements are stored as they lie.");

/// The memory of a contiguous CPU tensor.
[[nodiscard]] std::span<std::byte> bytes_of(const Tensor& tensor);

/// Contiguous, on the CPU and outside the graph.
[[nodiscard]] Tensor host_values(const Tensor& tensor);

/// Empty if no tensor can have this shape, which may be so even if it has no elements.
[[nodiscard]] std::optional<int64_t> count_bytes(const Shape& shape, DType dtype);

/// Makes every bool 0 or 1, as kernels assume. It writes only to those that are not.
void mend_bools(const Tensor& tensor);

/// A vector of `count` elements that `fill` supplies in order, or throws. It grows only as they
/// arrive, so a false count cannot make it large. It throws `OutOfMemory` only for a true count.
[[nodiscard]] Tensor read_growing(DType dtype, int64_t count,
                                  FunctionRef<void(std::span<std::byte>)> fill);

/// Bytes that are read in order: a file, or a member of an archive.
class Stream {
 public:
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  [[nodiscard]] int64_t left() const { return left_; }

  // These refuse a count that is more than is left.
  [[nodiscard]] std::string read_text(int64_t count);
  [[nodiscard]] Tensor read_elements(DType dtype, int64_t count,
                                     std::endian order = std::endian::little);

  /// Throws "op: PATH lead cause".
  [[noreturn]] void refuse(const std::string& cause) const { file_->refuse(lead_ + cause); }

 protected:
  /// `lead` says which part of `file` this is. `size_is_claim` if only reading them can show that
  /// there are so many bytes.
  Stream(const InputFile& file, std::string lead, int64_t size, bool size_is_claim)
      : file_(&file), lead_(std::move(lead)), left_(size), size_is_claim_(size_is_claim) {}
  virtual ~Stream() = default;

  [[nodiscard]] const InputFile& file() const { return *file_; }
  /// Fills `bytes`, or throws. `left()` has them taken off afterwards.
  virtual void fill(std::span<std::byte> bytes) = 0;

 private:
  const InputFile* file_;
  std::string lead_;
  int64_t left_;
  bool size_is_claim_;
};

}  // namespace weft::io
