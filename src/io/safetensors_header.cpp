#include "io/safetensors_header.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <utility>

#include "core/fail.h"
#include "io/elements.h"
#include "io/limits.h"
#include "io/quote.h"

namespace weft::io {
namespace {

using Json = nlohmann::json;

constexpr std::string_view metadata_key = "__metadata__";

/// In the order of `DType`.
constexpr std::array<std::string_view, 10> dtype_names{"BOOL", "U8",  "I8",   "I16", "I32",
                                                       "I64",  "F16", "BF16", "F32", "F64"};

[[noreturn]] void refuse_syntax(const InputFile& file, size_t position) {
  file.refuse(text("is corrupt: its header is not valid JSON at byte {}", position));
}

/// Reads the header as a stream of events, so that a wrong one is refused at its first fault and
/// no tree is built for it.
class HeaderParser final : public nlohmann::json_sax<Json> {
 public:
  explicit HeaderParser(const InputFile& file) : file_(&file) {}

  SafetensorsHeader take_header() { return std::move(header_); }

  bool null() override { return (depth_ == in_header && is_metadata()) || other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool number_integer(int64_t /*value*/) override { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return other_value();
  }
  bool binary(binary_t& /*value*/) override { return other_value(); }

  bool number_unsigned(uint64_t value) override {
    if (depth_ != in_field || !is_list_field() || value > INT64_MAX) return other_value();
    if (numbers_.size() == max_rank) {
      refuse_entry(text("has more than {} numbers in its {}", max_rank, field_));
    }
    numbers_.push_back(static_cast<int64_t>(value));
    return true;
  }

  bool string(std::string& value) override {
    if (depth_ == in_entry && is_metadata()) {
      header_.metadata[field_] = value;
    } else if (depth_ == in_entry && field_ == "dtype") {
      set_once(dtype_, parse_dtype(value));
    } else {
      return other_value();
    }
    return true;
  }

  bool key(std::string& key) override {
    const bool is_entry = depth_ == in_header ? key != metadata_key : is_metadata();
    if (is_entry && ++entries_ > max_entries) {
      file_->refuse(text("lists more tensors and metadata than the limit of {}", max_entries));
    }
    if (depth_ == in_header) {
      name_ = key;
      if (!names_.insert(key).second) refuse_entry("comes twice");
    } else if (depth_ == in_entry) {
      field_ = key;
    }
    return true;
  }

  bool start_object(size_t /*size*/) override {
    if (depth_ >= in_entry) other_value();
    return descend();
  }

  bool end_object() override {
    if (--depth_ == in_header && !is_metadata()) finish_tensor();
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (depth_ != in_entry || !is_list_field()) other_value();
    return descend();
  }

  bool end_array() override {
    if (--depth_ == in_entry && is_list_field()) {
      set_once(field_ == "shape" ? shape_ : offsets_, std::exchange(numbers_, {}));
    }
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    refuse_syntax(*file_, position);
  }

 private:
  // Values of `depth_`: {"name": {"shape": [2, 3]}} has all three.
  static constexpr int in_header = 1;
  static constexpr int in_entry = 2;
  static constexpr int in_field = 3;

  [[nodiscard]] bool is_metadata() const { return name_ == metadata_key; }
  [[nodiscard]] bool is_list_field() const {
    return !is_metadata() && (field_ == "shape" || field_ == "data_offsets");
  }

  [[noreturn]] void refuse_entry(const std::string& cause) const {
    file_->refuse(text("has a bad header: {} {}", quoted_name(name_), cause));
  }

  /// A value that the format does not ask for here. Only a field that we do not know may hold one.
  bool other_value() {
    if (depth_ < in_header) file_->refuse("has a bad header: it is not a JSON object");
    if (depth_ == in_header) refuse_entry("is not a JSON object");
    if (is_metadata())
      refuse_entry(text("has a value for {} that is not text", quoted_name(field_)));
    if (field_ == "dtype") refuse_entry("has a dtype that is not text");
    if (is_list_field()) {
      refuse_entry(text("needs a list of whole numbers from 0 to 2^63 - 1 as its {}", field_));
    }
    return true;
  }

  bool descend() {
    if (++depth_ > max_json_depth) refuse_entry(text("nests more than {} deep", max_json_depth));
    return true;
  }

  template <class T>
  void set_once(std::optional<T>& slot, const T& value) {
    if (slot) refuse_entry(text("gives its {} twice", field_));
    slot = value;
  }

  [[nodiscard]] DType parse_dtype(const std::string& name) const {
    const auto* const found = std::ranges::find(dtype_names, name);
    if (found == dtype_names.end()) {
      file_->refuse(text("holds {} in dtype {}, which Weft does not have; convert it first",
                         quoted_name(name_), quoted_name(name)));
    }
    return static_cast<DType>(found - dtype_names.begin());
  }

  void finish_tensor() {
    if (!dtype_) refuse_entry("has no dtype");
    if (!shape_) refuse_entry("has no shape");
    if (!offsets_ || offsets_->size() != 2) refuse_entry("needs two data_offsets");
    const StoredTensor stored{name_, *dtype_, *shape_, (*offsets_)[0], (*offsets_)[1]};
    const std::optional<int64_t> bytes = count_bytes(stored.shape, stored.dtype);
    if (!bytes) refuse_entry(text("has a shape, {}, that overflows", stored.shape));
    if (stored.end - stored.begin != *bytes) {
      refuse_entry(text("is {} {}, which takes {} bytes, but its data_offsets are {}", stored.dtype,
                        stored.shape, *bytes, *offsets_));
    }
    header_.tensors.push_back(stored);
    dtype_.reset();
    shape_.reset();
    offsets_.reset();
  }

  const InputFile* file_;
  SafetensorsHeader header_;
  std::set<std::string> names_;
  int64_t entries_ = 0;
  int depth_ = 0;

  // The entry that is being read.
  std::string name_;
  std::string field_;
  Shape numbers_;
  std::optional<DType> dtype_;
  std::optional<Shape> shape_;
  std::optional<Shape> offsets_;
};

std::string checked_string(const std::string& value) {
  if (!is_utf8(value)) {
    fail<IoError>("save: {} is not UTF-8, as names and metadata must be", quoted_name(value));
  }
  return json_string(value);
}

}  // namespace

SafetensorsHeader parse_header(std::string_view json, const InputFile& file) {
  // The JSON library takes a zero byte for the end of its input.
  if (const size_t zero = json.find('\0'); zero != json.npos) refuse_syntax(file, zero + 1);
  HeaderParser parser(file);
  Json::sax_parse(json, &parser);
  return parser.take_header();
}

// Joined by hand, because a JSON object that keeps its order takes quadratic time to fill.
std::string format_header(const SafetensorsHeader& header) {
  std::string pairs;
  for (const auto& [key, value] : header.metadata) {
    pairs += text("{}{}:{}", pairs.empty() ? "" : ",", checked_string(key), checked_string(value));
  }
  std::string json = text(R"({{"{}":{{{}}})", metadata_key, pairs);
  for (const auto& [name, dtype, shape, begin, end] : header.tensors) {
    if (name == metadata_key) fail<IoError>("save: the format reserves the name \"{}\"", name);
    json += text(R"(,{}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", checked_string(name),
                 dtype_names[static_cast<size_t>(dtype)], shape, begin, end);
  }
  return json + '}';
}

}  // namespace weft::io
