// A safetensors file is the length of its header as 8 little-endian bytes, the header, and then the
// tensors' elements: row-major, little-endian, and with no gaps between them.

#include "io/safetensors.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "io/atomic_file.h"
#include "io/elements.h"
#include "io/limits.h"
#include "io/quote.h"
#include "io/safetensors_header.h"
#include "weft/core/borrow.h"
#include "weft/ops/creation.h"

namespace weft::io {
namespace {

constexpr int64_t length_bytes = sizeof(uint64_t);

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
  if (file.size() <= length_bytes) {
    file.refuse_if_foreign("a file of tensors");
    file.refuse("is too short to be a file of tensors");
  }

  uint64_t length = 0;
  file.read(0, std::as_writable_bytes(std::span(&length, 1)));
  const std::string start = file.start(length_bytes + 1);
  const bool is_text =
      std::ranges::all_of(start, [](uint8_t byte) { return byte > 0 && byte < 0x80; });
  const bool opens_object = start.back() == '{' && !is_text;
  const bool within_limit = length <= max_header_bytes;
  if (within_limit && std::cmp_less_equal(length, file.size() - length_bytes)) {
    return static_cast<int64_t>(length);
  }

  if (opens_object && within_limit) file.refuse("is truncated: it ends inside its header");
  file.refuse_if_foreign("a file of tensors");
  file.refuse(opens_object ? text("claims a header of {} bytes, past the limit of {}", length,
                                  max_header_bytes)
                           : "is not a safetensors, NumPy or PyTorch file");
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
  SafetensorsHeader header;
  int64_t data_start;
};

Contents read_contents(const InputFile& file) {
  const int64_t length = read_header_length(file);
  std::string json(static_cast<size_t>(length), '\0');
  file.read(length_bytes, std::as_writable_bytes(std::span(json)));
  Contents contents{.header = parse_header(json, file), .data_start = length_bytes + length};
  check_offsets(contents.header.tensors, file.size() - contents.data_start, file);
  return contents;
}

/// A private mapping of the file, which copies a page when it is written to. Null if the file is
/// better read: a process may have only some 65,000 mappings, and some file systems allow none.
std::shared_ptr<std::byte> map_privately(const InputFile& file) {
  constexpr size_t least_bytes = 1 << 16;
  const auto bytes = static_cast<size_t>(file.size());
  if (bytes < least_bytes) return nullptr;
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                           file.descriptor(), 0);
  if (pages == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(pages), [bytes](std::byte* start) { munmap(start, bytes); }};
}

}  // namespace

NamedTensors read_safetensors(const InputFile& file) {
  const auto [header, data_start] = read_contents(file);
  const std::shared_ptr<std::byte> mapping = map_privately(file);
  NamedTensors tensors;
  for (const StoredTensor& stored : header.tensors) {
    const int64_t offset = data_start + stored.begin;
    Tensor tensor;
    if (mapping != nullptr && offset % element_size(stored.dtype) == 0) {
      tensor =
          borrow(mapping.get() + offset, stored.dtype, stored.shape, {.deleter = [mapping] {}});
    } else {
      tensor = empty(stored.shape, {.dtype = stored.dtype, .device = Device::cpu()});
      file.read(offset, bytes_of(tensor));
    }
    mend_bools(tensor);
    tensors.set(stored.name, tensor);
  }
  return tensors;
}

Metadata read_safetensors_metadata(const InputFile& file) {
  return read_contents(file).header.metadata;
}

void write_safetensors(const NamedTensors& tensors, const std::string& path,
                       const Metadata& metadata) {
  SafetensorsHeader header{.tensors = {}, .metadata = metadata};
  header.metadata.emplace("format", "pt");
  if (const size_t entries = tensors.size() + header.metadata.size(); entries > max_entries) {
    fail<IoError>("save: there are {} tensors and metadata, past the limit of {}; stack them",
                  entries, max_entries);
  }
  for (const auto& [name, tensor] : tensors) {
    header.tensors.push_back({.name = name, .dtype = tensor.dtype(), .shape = tensor.shape()});
  }

  // With the widest elements first, every tensor is aligned for readers that map the file.
  const std::vector<StoredTensor*> order = sorted_by(
      header.tensors, [](const StoredTensor& stored) { return -element_size(stored.dtype); });
  int64_t offset = 0;
  for (StoredTensor* const stored : order) {
    const std::optional<int64_t> bytes = count_bytes(stored->shape, stored->dtype);
    stored->begin = offset;
    if (!bytes || __builtin_add_overflow(offset, *bytes, &offset)) {
      fail<IoError>("save: the tensors' total size overflows");
    }
    stored->end = offset;
  }

  std::string json = format_header(header);
  while (json.size() % length_bytes != 0) json += ' ';
  const uint64_t length = json.size();
  if (length > max_header_bytes) {
    fail<IoError>("save: the names and metadata take {} bytes, past the limit of {}", length,
                  max_header_bytes);
  }

  AtomicFile file(path, "save");
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(std::as_bytes(std::span(json)));
  for (const StoredTensor* const stored : order) {
    file.write(bytes_of(host_values(tensors.at(stored->name))));
  }
  file.commit();
}

}  // namespace weft::io
