#include "io/shard_index.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/fail.h"
#include "io/limits.h"
#include "io/quote.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t max_path_bytes = 1024;

/// The file itself may be a link, as in Hugging Face's cache: the folder's owner chose where that
/// leads. Through a link to another folder, the index could choose any file.
bool leaves(const fs::path& folder, const fs::path& file) {
  if (file.is_absolute() || std::ranges::find(file, "..") != file.end()) return true;
  if (!file.has_parent_path()) return false;
  std::error_code absent;
  const fs::path outer = fs::canonical(folder / ".", absent);
  const fs::path inner = fs::canonical(folder / file.parent_path(), absent);
  return !absent && std::ranges::mismatch(outer, inner).in1 != outer.end();
}

/// Reads the index as a stream of events, so that no tree is built for some other large JSON file.
class IndexParser final : public nlohmann::json_sax<Json> {
 public:
  explicit IndexParser(const InputFile& file)
      : file_(&file), folder_(fs::path(file.path()).parent_path()) {}

  ShardIndex take_index() {
    if (!has_map_) file_->refuse("is JSON without a \"weight_map\", so not an index of shards");
    return std::move(index_);
  }

  bool null() override { return plain_value("null"); }
  bool boolean(bool value) override { return plain_value(value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return plain_value(std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return plain_value(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override {
    // The JSON library has put in the decimal point of the host's locale.
    std::string written = text;
    const size_t point = written.find_first_not_of("0123456789+-eE");
    if (point != std::string::npos) written[point] = '.';
    return plain_value(written);
  }
  bool binary(binary_t& /*value*/) override { return false; }

  bool string(std::string& value) override {
    if (!is_in("weight_map")) return plain_value(value);
    if (!names_.insert(key_).second) refuse_entry("twice");
    const auto [shard, is_new] = shards_.emplace(value, index_.paths.size());
    if (is_new) index_.paths.push_back(path_of(value));
    index_.places.push_back({.name = key_, .shard = shard->second});
    return true;
  }

  bool key(std::string& key) override {
    if ((is_in("weight_map") || is_in("metadata")) && ++entries_ > max_entries) {
      file_->refuse(text("lists more tensors and metadata than the limit of {}", max_entries));
    }
    key_ = key;
    return true;
  }

  bool start_object(size_t /*size*/) override {
    if (depth_ == 1) section_ = key_;
    descend();
    has_map_ = has_map_ || is_in("weight_map");
    return true;
  }
  bool start_array(size_t /*size*/) override {
    if (depth_ == 1) section_.clear();
    return descend();
  }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    file_->refuse(text("is not valid JSON at byte {}", position));
  }

 private:
  [[nodiscard]] bool is_in(std::string_view section) const {
    return depth_ == 2 && section_ == section;
  }

  [[noreturn]] void refuse_entry(const std::string& cause) const {
    file_->refuse(text("lists {} {}", quoted_name(key_), cause));
  }

  bool plain_value(const std::string& value) {
    if (is_in("weight_map")) refuse_entry("without a file's name");
    if (is_in("metadata")) index_.metadata[key_] = value;
    return true;
  }

  bool descend() {
    if (is_in("weight_map")) refuse_entry("without a file's name");
    if (++depth_ > max_json_depth) file_->refuse(text("nests more than {} deep", max_json_depth));
    return true;
  }

  [[nodiscard]] std::string path_of(const std::string& name) const {
    if (name.empty() || name.find('\0') != std::string::npos) refuse_entry("without a file's name");
    if (name.size() > max_path_bytes) {
      refuse_entry(text("in a file whose name is past the limit of {} bytes", max_path_bytes));
    }
    if (leaves(folder_, name)) {
      refuse_entry(text("in {}, which is outside its folder", quoted_name(name)));
    }
    return (folder_ / fs::path(name).lexically_normal()).string();
  }

  const InputFile* file_;
  fs::path folder_;
  ShardIndex index_;
  std::set<std::string> names_;
  /// Positions in `index_.paths`, by the names that the index gives.
  std::map<std::string, size_t> shards_;
  int64_t entries_ = 0;
  bool has_map_ = false;

  int depth_ = 0;
  std::string section_;
  std::string key_;
};

}  // namespace

ShardIndex read_shard_index(const InputFile& file) {
  if (file.size() > max_header_bytes) {
    file.refuse(text("is JSON past the limit of {} bytes for an index", max_header_bytes));
  }
  IndexParser parser(file);
  Json::sax_parse(file.start(file.size()), &parser);
  return parser.take_index();
}

}  // namespace weft::io
