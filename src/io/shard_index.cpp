#include "io/shard_index.h"

#include <algorithm>
#include <filesystem>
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
    return plain_value(text);
  }
  bool binary(binary_t& /*value*/) override { return false; }

  bool string(std::string& value) override {
    if (!is_in("weight_map")) return plain_value(value);
    if (!names_.insert(key_).second) refuse_entry("twice");
    index_.places.push_back({.name = key_, .path = path_of(value)});
    return true;
  }

  bool key(std::string& key) override {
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

  /// Only the name is judged. Links in the folder are its owner's doing, and Hugging Face's cache
  /// is made of them.
  [[nodiscard]] std::string path_of(const std::string& name) const {
    if (name.empty() || name.find('\0') != std::string::npos) refuse_entry("without a file's name");
    const fs::path path = name;
    if (path.is_absolute() || std::ranges::find(path, "..") != path.end()) {
      refuse_entry(text("in {}, which is outside its folder", quoted_name(name)));
    }
    return (folder_ / path.lexically_normal()).string();
  }

  const InputFile* file_;
  fs::path folder_;
  ShardIndex index_;
  std::set<std::string> names_;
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
