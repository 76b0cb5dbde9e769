#include "io/elements.h"

#include <algorithm>
#include <vector>

#include "core/fail.h"
#include "core/layout.h"
#include "core/tensor_impl.h"
#include "weft/ops/creation.h"

namespace weft::io {
namespace {

Tensor vector_of(int64_t count, DType dtype) {
  return empty({count}, {.dtype = dtype, .device = Device::cpu()});
}

Tensor grown(DType dtype, int64_t count, FunctionRef<void(std::span<std::byte>)> fill) {
  constexpr int64_t growth = 8;
  const int64_t first_count = (1 << 20) / element_size(dtype);

  // The sizes are found from the last down, so that all the copies add up to a small part of it.
  const bool is_first = count <= first_count;
  const Tensor known = is_first ? vector_of(0, dtype) : grown(dtype, count / growth, fill);
  const Tensor elements = vector_of(count, dtype);
  std::ranges::copy(bytes_of(known), bytes_of(elements).begin());
  fill(bytes_of(elements).subspan(bytes_of(known).size()));
  return elements;
}

}  // namespace

std::span<std::byte> bytes_of(const Tensor& tensor) {
  return {impl(tensor).data, static_cast<size_t>(tensor.numel() * element_size(tensor.dtype()))};
}

Tensor host_values(const Tensor& tensor) { return tensor.detach().to(Device::cpu()).contiguous(); }

std::optional<int64_t> count_bytes(const Shape& shape, DType dtype) {
  try {
    return contiguous_layout(shape, dtype).numel() * element_size(dtype);
  } catch (const ShapeError&) {
    return std::nullopt;
  }
}

void mend_bools(const Tensor& tensor) {
  if (tensor.dtype() != bool_) return;
  for (std::byte& byte : bytes_of(tensor)) {
    if (byte > std::byte{1}) byte = std::byte{1};
  }
}

Tensor read_growing(DType dtype, int64_t count, FunctionRef<void(std::span<std::byte>)> fill) {
  auto unread = static_cast<size_t>(count * element_size(dtype));
  const auto read = [&](std::span<std::byte> bytes) {
    fill(bytes);
    unread -= bytes.size();
  };
  try {
    return grown(dtype, count, read);
  } catch (const OutOfMemory&) {
    // More memory is no remedy for a damaged file, so the rest is read without being kept.
    std::vector<std::byte> piece(1 << 18);
    while (unread > 0) read(std::span(piece).first(std::min(unread, piece.size())));
    throw;
  }
}

std::string Stream::read_text(int64_t count) {
  const Tensor letters = read_elements(uint8, count);
  return count == 0 ? "" : std::string(impl(letters).as<char>(), count);
}

Tensor Stream::read_elements(DType dtype, int64_t count, std::endian order) {
  const int64_t width = element_size(dtype);
  if (count > left_ / width) {
    refuse(text("is truncated: it has {} bytes left, where it needs {}", left_, count * width));
  }
  const auto read = [&](std::span<std::byte> bytes) {
    fill(bytes);
    left_ -= std::ssize(bytes);
  };
  const Tensor elements =
      size_is_claim_ ? read_growing(dtype, count, read) : vector_of(count, dtype);
  const std::span<std::byte> bytes = bytes_of(elements);
  if (!size_is_claim_) read(bytes);

  if (order != std::endian::native) {
    for (auto at = bytes.begin(); at != bytes.end(); at += width) std::reverse(at, at + width);
  }
  mend_bools(elements);
  return elements;
}

}  // namespace weft::io
