#include "io/zip_writer.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <memory>

#include "core/fail.h"
#include "io/atomic_file.h"
#include "io/elements.h"
#include "io/limits.h"
#include "io/quote.h"
#include "io/zip_reader.h"

namespace weft::io {
namespace {

/// What libzip writes to: an empty archive, which is an `AtomicFile` underneath.
struct Destination {
  explicit Destination(const std::string& path) : file(path, "save") {}

  static zip_int64_t callback(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    Destination& destination = *static_cast<Destination*>(self);
    try {
      return destination.obey(command, data, size);
    } catch (...) {
      destination.error = std::current_exception();
      return -1;
    }
  }

  int64_t obey(zip_source_cmd_t command, void* data, size_t size) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return sizeof(zip_stat_t);
      case ZIP_SOURCE_WRITE:
        file.write({static_cast<const std::byte*>(data), size});
        return static_cast<int64_t>(size);
      case ZIP_SOURCE_TELL_WRITE: return file.seek(0, SEEK_CUR);
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto [offset, whence] = *static_cast<zip_source_args_seek_t*>(data);
        file.seek(offset, whence);
        return 0;
      }
      case ZIP_SOURCE_ERROR: {
        zip_error_t failure;
        zip_error_init_with_code(&failure, ZIP_ER_WRITE);
        return zip_error_to_data(&failure, data, size);
      }
      default: return 0;
    }
  }

  AtomicFile file;
  std::exception_ptr error;
};

/// Returns false if libzip refuses.
bool add_member(zip_t* archive, const NewMember& member, bool compress) {
  const std::span<std::byte> elements = bytes_of(member.elements);
  const std::array<zip_buffer_fragment_t, 2> parts{
      {{reinterpret_cast<uint8_t*>(const_cast<char*>(member.preamble.data())),
        member.preamble.size()},
       {reinterpret_cast<uint8_t*>(elements.data()), elements.size()}}};
  zip_source_t* const source =
      zip_source_buffer_fragment(archive, parts.data(), elements.empty() ? 1 : 2, 0);
  if (source == nullptr) return false;
  const int64_t index = zip_file_add(archive, member.name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) {
    zip_source_free(source);
    return false;
  }
  // Both as in NumPy: zlib's default level, and the first day that the format has.
  constexpr int level = 6;
  constexpr uint16_t new_year_1980 = (1 << 5) | 1;
  return zip_set_file_compression(archive, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                  compress ? level : 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, new_year_1980, 0) == 0;
}

void write_members(const std::vector<NewMember>& members, Destination& destination, bool compress) {
  zip_source_t* const source =
      zip_source_function_create(Destination::callback, &destination, nullptr);
  std::unique_ptr<zip_t, ZipRelease> archive(
      source != nullptr ? zip_open_from_source(source, ZIP_TRUNCATE, nullptr) : nullptr);
  if (archive == nullptr) {
    zip_source_free(source);
    fail<OutOfMemory>("save: no memory to start a zip archive");
  }
  for (const NewMember& member : members) {
    if (!add_member(archive.get(), member, compress)) {
      destination.file.refuse(
          text("{}: {}", quoted_name(member.name), zip_strerror(archive.get())));
    }
  }
  // Closing is what writes the archive. It also frees it, unless it fails.
  zip_t* const closing = archive.release();
  if (zip_close(closing) != 0) archive.reset(closing);
  if (destination.error) std::rethrow_exception(destination.error);
  if (archive != nullptr) destination.file.refuse(zip_strerror(archive.get()));
}

}  // namespace

void write_zip(const std::vector<NewMember>& members, const std::string& path, bool compress) {
  if (members.size() > max_entries) {
    fail<IoError>("save: there are {} tensors, past the limit of {}; stack them", members.size(),
                  max_entries);
  }
  for (const NewMember& member : members) {
    const bool has_controls =
        std::ranges::any_of(member.name, [](uint8_t byte) { return byte < ' '; });
    if (has_controls || !is_utf8(member.name) || member.name.size() > UINT16_MAX) {
      fail<IoError>(
          "save: a zip archive cannot hold the name {}; use at most {} bytes of UTF-8, "
          "without control characters",
          quoted_name(member.name), UINT16_MAX);
    }
  }
  Destination destination(path);
  if (members.empty()) {
    // libzip writes nothing for an empty archive, which is a closing record that is all zeros.
    constexpr std::array<char, 22> closing_record{'P', 'K', 5, 6};
    destination.file.write(std::as_bytes(std::span(closing_record)));
  } else {
    write_members(members, destination, compress);
  }
  destination.file.commit();
}

}  // namespace weft::io
