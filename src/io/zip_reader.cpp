#include "io/zip_reader.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "io/limits.h"
#include "io/quote.h"

namespace weft::io {
namespace {

/// For all the compressed members together.
constexpr uint64_t max_inflated_bytes = uint64_t{64} << 30;

std::string describe(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string words = zip_error_strerror(&error);
  zip_error_fini(&error);
  return words;
}

std::string lead_for(const zip_stat_t& entry) {
  return text("has a member, {}, that ", quoted_name(entry.name));
}

}  // namespace

ZipReader::ZipReader(const InputFile& file) : file_(&file) {
  // libzip closes the descriptor if it succeeds.
  const int descriptor = file.duplicate();
  int code = ZIP_ER_OK;
  archive_.reset(zip_fdopen(descriptor, 0, &code));
  if (archive_ == nullptr) {
    close(descriptor);
    file.refuse(code == ZIP_ER_NOZIP
                    ? "is truncated: it is a zip archive without its closing directory"
                    : text("is a truncated or corrupt zip archive: {}", describe(code)));
  }
  list_entries();
}

void ZipReader::list_entries() {
  const int64_t count = zip_get_num_entries(archive_.get(), 0);
  if (count > max_entries) {
    file_->refuse(text("has {} members, past the limit of {}", count, max_entries));
  }
  // Members that overlap could otherwise claim the same bytes many times.
  auto unclaimed = static_cast<uint64_t>(file_->size());
  uint64_t inflated = 0;
  for (int64_t i = 0; i < count; ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive_.get(), i, 0, &entry) != 0) {
      file_->refuse(text("is corrupt: {}", zip_strerror(archive_.get())));
    }
    const auto refuse = [&](const std::string& cause) { file_->refuse(lead_for(entry) + cause); };
    const bool is_packed = entry.comp_method != ZIP_CM_STORE;
    if (entry.encryption_method != ZIP_EM_NONE) refuse("is encrypted");
    if (is_packed && entry.comp_method != ZIP_CM_DEFLATE) {
      refuse("is compressed by another method than deflate");
    }
    if (entry.comp_size > unclaimed ||
        entry.size > entry.comp_size * (is_packed ? max_deflate_ratio : 1)) {
      refuse(text("claims {} bytes, which is more than the file can hold", entry.size));
    }
    unclaimed -= entry.comp_size;
    inflated += is_packed ? entry.size : 0;
    if (inflated > max_inflated_bytes) {
      file_->refuse(text("unpacks to more than the limit of {} GiB", max_inflated_bytes >> 30));
    }
    if (!entries_.emplace(entry.name, entry).second) refuse("comes twice");
    names_.emplace_back(entry.name);
  }
}

const zip_stat_t& ZipReader::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) file_->refuse(text("lacks its member {}", quoted_name(name)));
  return found->second;
}

ZipReader::Member::Member(const ZipReader& archive, const zip_stat_t& entry)
    : Stream(archive.file(), lead_for(entry), static_cast<int64_t>(entry.size),
             entry.comp_method != ZIP_CM_STORE),
      // PyTorch can be told to write 0 in its place.
      has_checksum_(entry.crc != 0),
      member_(zip_fopen_index(archive.archive_.get(), entry.index, 0)) {
  if (member_ == nullptr) refuse(text("is corrupt: {}", zip_strerror(archive.archive_.get())));
}

int64_t ZipReader::Member::read_some(std::span<std::byte> bytes) {
  // zlib counts in 32 bits, and the checksum of a small piece finds it still in the cache.
  constexpr size_t piece = 1 << 18;
  const int64_t count = zip_fread(member_.get(), bytes.data(), std::min(bytes.size(), piece));
  if (count < 0) refuse(text("is corrupt: {}", zip_file_strerror(member_.get())));
  return count;
}

void ZipReader::Member::fill(std::span<std::byte> bytes) {
  const bool reaches_end = std::ssize(bytes) == left();
  while (!bytes.empty()) {
    const int64_t count = read_some(bytes);
    if (count == 0) refuse("is truncated");
    bytes = bytes.subspan(count);
  }
  // Only a read past the end makes libzip compare checksums.
  std::array<std::byte, 1> beyond{};
  if (reaches_end && has_checksum_ && read_some(beyond) != 0) refuse("holds more than it claims");
}

}  // namespace weft::io
