#include "io/npy.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/fail.h"
#include "io/atomic_file.h"
#include "io/quote.h"

namespace weft::io {
namespace {

/// NumPy's own reader stops at 10,000 unless told otherwise.
constexpr int64_t max_npy_header_bytes = 1 << 20;

/// In the order of `DType`.
constexpr std::array<std::string_view, 10> type_codes{"b1", "u1", "i1", "i2", "i4",
                                                      "i8", "f2", "",   "f4", "f8"};

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
};

class HeaderParser {
 public:
  HeaderParser(std::string_view header, const Stream& stream) : rest_(header), stream_(&stream) {}

  /// Empty for an array of records.
  std::optional<Header> parse() {
    Header header;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) return std::nullopt;
        header.descr = string();
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!*header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = shape();
      } else {
        refuse(text("has the unknown key {}", quoted_name(std::string(key))));
      }
      separator("}");
    }
    if (!header.descr || !header.fortran_order || !header.shape) {
      refuse("lacks one of descr, fortran_order and shape");
    }
    return header;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    stream_->refuse("has a bad header: it " + cause);
  }
  [[noreturn]] void refuse_here(std::string_view wanted) const {
    refuse(text("needs {} at {}", wanted, quoted_name(std::string(rest_.substr(0, 20)))));
  }

  bool comes_next(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.starts_with(token);
  }
  bool accept(std::string_view token) {
    const bool found = comes_next(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }
  void expect(std::string_view token) {
    if (!accept(token)) refuse_here(token);
  }
  /// The last item of a list may do without its comma.
  void separator(std::string_view closer) {
    if (!comes_next(closer)) expect(",");
  }

  std::string_view string() {
    const size_t end = comes_next("'") || comes_next("\"") ? rest_.find(rest_[0], 1) : rest_.npos;
    if (end == rest_.npos) refuse_here("a string");
    const std::string_view value = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return value;
  }

  Shape shape() {
    Shape sizes;
    expect("(");
    while (!accept(")")) {
      int64_t size = -1;
      const char* const end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size).ptr;
      if (size < 0) refuse_here("a size from 0 to 2^63 - 1");
      if (sizes.size() == max_rank) refuse(text("has more than {} dimensions", max_rank));
      sizes.push_back(size);
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2's long integers.
      separator(")");
    }
    return sizes;
  }

  std::string_view rest_;
  const Stream* stream_;
};

std::string read_header_text(Stream& stream) {
  const std::string start = stream.read_text(npy_magic.size() + 2);
  if (!start.starts_with(npy_magic)) stream.refuse("is not a .npy file");
  const int version = static_cast<uint8_t>(start[npy_magic.size()]);
  if (version < 1 || version > 3) {
    stream.refuse(text("is a .npy file of version {}; versions 1 to 3 are read", version));
  }
  int64_t length = 0;
  for (int shift = 0; const char digit : stream.read_text(version == 1 ? 2 : 4)) {
    length |= int64_t{static_cast<uint8_t>(digit)} << shift;
    shift += 8;
  }
  if (length > max_npy_header_bytes) {
    stream.refuse(
        text("claims a header of {} bytes, past the limit of {}", length, max_npy_header_bytes));
  }
  return stream.read_text(length);
}

class FileStream final : public Stream {
 public:
  explicit FileStream(const InputFile& whole) : Stream(whole, "", whole.size(), false) {}

 private:
  void fill(std::span<std::byte> bytes) override { file().read(file().size() - left(), bytes); }
};

}  // namespace

std::optional<Tensor> read_npy(Stream& stream) {
  const std::string header_text = read_header_text(stream);
  const std::optional<Header> header = HeaderParser(header_text, stream).parse();
  if (!header) return std::nullopt;

  std::string_view code = *header->descr;
  const std::endian order = code.starts_with('>') ? std::endian::big : std::endian::little;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (code.find_first_of("OSUMm") == 0) return std::nullopt;
  const auto* const found = std::ranges::find(type_codes, code);
  if (code.empty() || found == type_codes.end()) {
    stream.refuse(text("has dtype {}, which Weft does not have; convert it first with astype",
                       quoted_name(std::string(*header->descr))));
  }
  const auto dtype = static_cast<DType>(found - type_codes.begin());

  Shape shape = *header->shape;
  const std::optional<int64_t> bytes = count_bytes(shape, dtype);
  if (!bytes) stream.refuse(text("has a shape, {}, that overflows", shape));
  const Tensor elements = stream.read_elements(dtype, *bytes / element_size(dtype), order);
  // Detached, so that it is a tensor in its own right and not a view.
  if (!*header->fortran_order) return elements.view(shape).detach();

  Dims backwards;
  for (int d = shape.size() - 1; d >= 0; --d) backwards.push_back(d);
  std::ranges::reverse(shape);
  return elements.view(shape).permute(backwards).contiguous().detach();
}

Tensor read_npy(const InputFile& file) {
  FileStream stream(file);
  const std::optional<Tensor> tensor = read_npy(stream);
  if (!tensor) file.refuse("holds text, dates, records or Python objects, and not plain numbers");
  return *tensor;
}

std::string npy_preamble(const Tensor& tensor, const std::string& subject) {
  const DType dtype = tensor.dtype();
  const std::string_view code = type_codes[static_cast<size_t>(dtype)];
  if (code.empty()) {
    fail<DTypeError>("save: {} is {}, which NumPy does not have; convert it, or use .safetensors",
                     subject, dtype);
  }
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += text("{}{}", sizes.empty() ? "" : ", ", size);
  std::string header =
      text("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
           element_size(dtype) == 1 ? '|' : '<', code, sizes, tensor.dim() == 1 ? "," : "");

  constexpr size_t header_start = npy_magic.size() + 4;
  constexpr size_t alignment = 64;
  while ((header_start + header.size() + 1) % alignment != 0) header += ' ';
  header += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(header.size()),
                                       static_cast<char>(header.size() >> 8)};
  return std::string(npy_magic) + version_and_length + header;
}

void write_npy(const Tensor& tensor, const std::string& path) {
  const std::string preamble = npy_preamble(tensor, "the tensor");
  AtomicFile file(path, "save");
  file.write(std::as_bytes(std::span(preamble)));
  file.write(bytes_of(host_values(tensor)));
  file.commit();
}

}  // namespace weft::io
