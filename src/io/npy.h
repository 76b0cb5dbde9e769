#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/elements.h"
#include "io/file.h"
#include "weft/core/tensor.h"

// A .npy file is the magic, two bytes of version, the header's length, the header, and the
// elements. The header is a Python literal:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
namespace weft::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Contiguous. Empty if the array holds no numbers, but text, dates, records or Python objects.
[[nodiscard]] std::optional<Tensor> read_npy(Stream& stream);
/// The same, but it refuses such an array.
[[nodiscard]] Tensor read_npy(const InputFile& file);

/// All that comes before the elements. If NumPy lacks the dtype, the error names `subject`.
[[nodiscard]] std::string npy_preamble(const Tensor& tensor, const std::string& subject);
void write_npy(const Tensor& tensor, const std::string& path);

}  // namespace weft::io
