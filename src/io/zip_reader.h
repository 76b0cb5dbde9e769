#pragma once

#include <zip.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/elements.h"
#include "io/file.h"

namespace weft::io {

struct ZipRelease {
  void operator()(zip_t* archive) const { zip_discard(archive); }
  void operator()(zip_file_t* member) const { zip_fclose(member); }
};

/// A zip archive whose members' sizes have been held against the file's.
class ZipReader {
 public:
  class Member;

  explicit ZipReader(const InputFile& file);

  [[nodiscard]] const InputFile& file() const { return *file_; }
  /// In the archive's order.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool contains(const std::string& name) const { return entries_.contains(name); }

 private:
  void list_entries();
  [[nodiscard]] const zip_stat_t& entry(const std::string& name) const;

  const InputFile* file_;
  std::unique_ptr<zip_t, ZipRelease> archive_;
  std::vector<std::string> names_;
  std::map<std::string, zip_stat_t> entries_;
};

/// Its checksum is verified when its last byte is read.
class ZipReader::Member final : public Stream {
 public:
  Member(const ZipReader& archive, const std::string& name)
      : Member(archive, archive.entry(name)) {}

 private:
  Member(const ZipReader& archive, const zip_stat_t& entry);
  void fill(std::span<std::byte> bytes) override;
  /// Returns how many bytes it got.
  int64_t read_some(std::span<std::byte> bytes);

  bool has_checksum_;
  std::unique_ptr<zip_file_t, ZipRelease> member_;
};

}  // namespace weft::io
