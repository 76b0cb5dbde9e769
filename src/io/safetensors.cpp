// A safetensors file is the length of its header as 8 little-endian bytes, the header, and then the
// tensors' elements: row-major, little-endian, and with no gaps between them.

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "io/diagnose.h"
#include "io/file.h"
#include "io/quote.h"
#include "io/safetensors_header.h"
#include "weft/io/files.h"
#include "weft/ops/creation.h"

namespace weft {
namespace {

using io::InputFile;
using io::quoted_name;
using io::StoredTensor;

static_assert(std::endian::native == std::endian::little, "Elements are stored as they lie.");

constexpr int64_t length_bytes = sizeof(uint64_t);

/// The memory of a contiguous CPU tensor.
std::span<std::byte> bytes_of(const Tensor& tensor) {
  return {impl(tensor).data, static_cast<size_t>(tensor.numel() * element_size(tensor.dtype()))};
}

template <class Key>
std::vector<StoredTensor*> sorted_by(std::vector<StoredTensor>& tensors, const Key& key) {
  std::vector<StoredTensor*> order;
  order.reserve(tensors.size());
  for (StoredTensor& stored : tensors) order.push_back(&stored);
  // Ties keep their order.
  std::ranges::sort(order, {},
                    [&](StoredTensor* stored) { return std::pair(key(*stored), stored); });
  return order;
}

int64_t read_header_length(const InputFile& file) {
  if (file.size() == 0) file.refuse("is empty");
  std::string start(std::min(static_cast<size_t>(file.size()), io::telltale_bytes), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  if (file.size() <= length_bytes) file.refuse("is too short to be a safetensors file");

  uint64_t length = 0;
  file.read(0, std::as_writable_bytes(std::span(&length, 1)));
  const bool opens_object = start[length_bytes] == '{';
  const bool within_limit = length <= io::max_header_bytes;
  if (within_limit && std::cmp_less_equal(length, file.size() - length_bytes)) {
    return static_cast<int64_t>(length);
  }

  if (opens_object && within_limit) file.refuse("is truncated: it ends inside its header");
  if (opens_object) {
    file.refuse(
        text("claims a header of {} bytes, past the limit of {}", length, io::max_header_bytes));
  }
  const std::string_view kind = io::foreign_kind(start);
  file.refuse(kind.empty() ? "is not a safetensors file"
                           : text("is not a safetensors file but {}", kind));
}

/// The tensors must tile the data exactly, so together they never need more memory than the file.
void check_offsets(std::vector<StoredTensor>& tensors, int64_t data_bytes, const InputFile& file) {
  const auto place = [](const StoredTensor& stored) { return std::pair(stored.begin, stored.end); };
  int64_t covered = 0;
  for (const StoredTensor* const stored : sorted_by(tensors, place)) {
    if (stored->begin != covered) {
      file.refuse(text("has a bad header: {} {} the tensor before it", quoted_name(stored->name),
                       stored->begin < covered ? "overlaps" : "leaves a gap after"));
    }
    covered = stored->end;
  }
  if (covered > data_bytes) {
    file.refuse(text("is truncated: it holds {} of the {} bytes that its header lists", data_bytes,
                     covered));
  }
  if (covered < data_bytes) {
    file.refuse(text("has {} bytes after its last tensor", data_bytes - covered));
  }
}

struct Contents {
  io::SafetensorsHeader header;
  int64_t data_start;
};

Contents read_contents(const InputFile& file) {
  const int64_t length = read_header_length(file);
  std::string json(static_cast<size_t>(length), '\0');
  file.read(length_bytes, std::as_writable_bytes(std::span(json)));
  Contents contents{.header = io::parse_header(json, file), .data_start = length_bytes + length};
  check_offsets(contents.header.tensors, file.size() - contents.data_start, file);
  return contents;
}

}  // namespace

NamedTensors load(const std::string& path) {
  const InputFile file(path, "load");
  const auto [header, data_start] = read_contents(file);
  NamedTensors tensors;
  for (const StoredTensor& stored : header.tensors) {
    const Tensor tensor = empty(stored.shape, {.dtype = stored.dtype, .device = Device::cpu()});
    file.read(data_start + stored.begin, bytes_of(tensor));
    if (stored.dtype == bool_) {
      // Kernels rely on a bool's byte being 0 or 1.
      for (std::byte& byte : bytes_of(tensor)) byte = std::min(byte, std::byte{1});
    }
    tensors.set(stored.name, tensor);
  }
  return tensors;
}

Metadata load_metadata(const std::string& path) {
  return read_contents(InputFile(path, "load_metadata")).header.metadata;
}

void save(const NamedTensors& tensors, const std::string& path, const SaveOptions& options) {
  io::SafetensorsHeader header{.tensors = {}, .metadata = options.metadata};
  header.metadata.emplace("format", "pt");
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.defined()) fail<Error>("save: {} is an undefined tensor", quoted_name(name));
    if (tensor.device().is_meta()) {
      fail<DeviceError>("save: {} is on the meta device, so it has no values", quoted_name(name));
    }
    header.tensors.push_back({.name = name, .dtype = tensor.dtype(), .shape = tensor.shape()});
  }

  // With the widest elements first, every tensor is aligned for readers that map the file.
  const std::vector<StoredTensor*> order = sorted_by(
      header.tensors, [](const StoredTensor& stored) { return -element_size(stored.dtype); });
  int64_t offset = 0;
  for (StoredTensor* const stored : order) {
    const int64_t bytes =
        contiguous_layout(stored->shape, stored->dtype).numel() * element_size(stored->dtype);
    stored->begin = offset;
    if (__builtin_add_overflow(offset, bytes, &offset)) {
      fail<IoError>("save: the tensors' total size overflows");
    }
    stored->end = offset;
  }

  std::string json = io::format_header(header);
  while (json.size() % length_bytes != 0) json += ' ';
  const uint64_t length = json.size();
  if (length > io::max_header_bytes) {
    fail<IoError>("save: the names and metadata take {} bytes, past the limit of {}", length,
                  io::max_header_bytes);
  }

  io::AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(std::as_bytes(std::span(json)));
  for (const StoredTensor* const stored : order) {
    const Tensor values = tensors.at(stored->name).detach().to(Device::cpu()).contiguous();
    file.write(bytes_of(values));
  }
  file.commit();
}

}  // namespace weft
