#pragma once

#include <zlib.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Files put together from each format's own description, and not by Weft's writers.
namespace weft::test {

[[nodiscard]] inline std::string repeated(const std::string& text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

[[nodiscard]] inline std::string little_endian(uint64_t value, size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

[[nodiscard]] inline std::string big_endian(uint64_t value, size_t bytes) {
  const std::string digits = little_endian(value, bytes);
  return {digits.rbegin(), digits.rend()};
}

[[nodiscard]] inline uint32_t crc_of(const std::string& bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// A bare deflate stream that is not finished, so that more of them may follow it.
[[nodiscard]] inline std::string deflated(std::string bytes) {
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()) + 16, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FULL_FLUSH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

inline const std::string deflate_end{3, 0};
inline const std::string gzip_start{'\x1f', '\x8b', 8, 0, 0, 0, 0, 0, 0, 3};

[[nodiscard]] inline std::string gzipped(const std::string& bytes) {
  return gzip_start + deflated(bytes) + deflate_end + little_endian(crc_of(bytes), 4) +
         little_endian(bytes.size(), 4);
}

struct ZipMember {
  std::string name;
  std::string stored;
  /// Makes `stored` a deflate stream that claims to unpack to this size.
  std::optional<uint32_t> inflated{};
};

/// As PKWARE's APPNOTE lays it out.
[[nodiscard]] inline std::string zip_file(const std::vector<ZipMember>& members) {
  std::string body;
  std::string directory;
  for (const auto& [name, stored, inflated] : members) {
    std::string fields = little_endian(20, 4) + little_endian(inflated ? 8 : 0, 6);
    for (const size_t number : {size_t{crc_of(stored)}, stored.size(),
                                inflated ? *inflated : stored.size(), name.size()}) {
      fields += little_endian(number, 4);
    }
    directory.append("PK\1\2").append(little_endian(20, 2)).append(fields).append(10, '\0');
    directory.append(little_endian(body.size(), 4)).append(name);
    body.append("PK\3\4").append(fields).append(name).append(stored);
  }
  const std::string count = little_endian(members.size(), 2);
  return body + directory + "PK\5\6" + little_endian(0, 4) + count + count +
         little_endian(directory.size(), 4) + little_endian(body.size(), 6);
}

/// The records that close a zip64 archive, if they begin `at` that offset.
[[nodiscard]] inline std::string zip64_end(uint64_t members, uint64_t directory_start,
                                           uint64_t directory_bytes, uint64_t at) {
  std::string bytes = "PK\6\6" + little_endian(44, 8) + std::string(12, '\0');
  for (const uint64_t number : {members, members, directory_bytes, directory_start}) {
    bytes += little_endian(number, 8);
  }
  return bytes + "PK\6\7" + little_endian(0, 4) + little_endian(at, 8) + little_endian(1, 4) +
         "PK\5\6" + little_endian(0, 4) + std::string(12, '\xff') + little_endian(0, 2);
}

[[nodiscard]] inline std::string safetensors_file(const std::string& json,
                                                  const std::string& data = "") {
  return little_endian(json.size(), 8) + json + data;
}

[[nodiscard]] inline std::string npy_header(const std::string& descr, const std::string& shape) {
  return "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }";
}

[[nodiscard]] inline std::string npy_file(const std::string& header,
                                          const std::string& elements = "") {
  return "\x93NUMPY" + little_endian(1, 2) + little_endian(header.size(), 2) + header + elements;
}

}  // namespace weft::test
