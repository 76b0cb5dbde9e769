#include "common/json.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/message.h"
#include "common/read_file.h"

namespace examples {
namespace {

/// A tokenizer.json of a quarter of a million tokens takes a third of this.
constexpr size_t max_bytes = 100'000'000;
/// Printing a value takes a stack frame for each level.
constexpr int max_depth = 64;

bool nests_within(const nlohmann::json& value, int levels) {
  if (!value.is_structured()) return true;
  return levels > 0 && std::all_of(value.begin(), value.end(), [&](const nlohmann::json& inner) {
           return nests_within(inner, levels - 1);
         });
}

std::string cut_short(const std::string& text) {
  constexpr size_t longest = 100;
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

}  // namespace

Json Json::read(const std::string& path) try {
  if (std::error_code error; std::filesystem::file_size(path, error) > max_bytes && !error) {
    fail(path, " is past the limit of ", max_bytes, " bytes");
  }
  auto value = std::make_shared<const nlohmann::json>(nlohmann::json::parse(read_file(path)));
  if (!value->is_object()) fail(path, " should hold a JSON object");
  if (!nests_within(*value, max_depth)) fail(path, " nests more than ", max_depth, " deep");
  return {std::move(value), path + ": "};
} catch (const nlohmann::json::exception& error) {
  fail(path, " is not JSON: ", error.what());
}

Json Json::child(const nlohmann::json& value, const std::string& key) const {
  return {{value_, &value}, place_ + (place_.ends_with(": ") ? "" : ".") + cut_short(key)};
}

Json Json::operator[](const std::string& key) const {
  static const nlohmann::json null;
  if (*this && !value_->is_object()) refuse("but should be an object");
  return child(value_->contains(key) ? value_->at(key) : null, key);
}

Json::operator bool() const { return !value_->is_null(); }

bool Json::is_list() const { return value_->is_array(); }

std::vector<Json> Json::items() const {
  if (*this && !is_list()) refuse("but should be a list");
  std::vector<Json> found;
  found.reserve(value_->size());
  for (const auto& item : *value_) found.push_back(child(item, std::to_string(found.size())));
  return found;
}

std::vector<Json> Json::items(size_t exactly) const {
  if (!is_list() || value_->size() != exactly) refuse(message("but should list ", exactly));
  return items();
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  if (*this && !value_->is_object()) refuse("but should be an object");
  std::vector<std::pair<std::string, Json>> found;
  found.reserve(value_->size());
  for (const auto& [key, value] : value_->items()) found.emplace_back(key, child(value, key));
  return found;
}

template <class T>
T Json::as() const {
  if (std::is_same_v<T, bool> && !value_->is_boolean()) refuse("but should be true or false");
  if constexpr (std::is_same_v<T, int64_t>) {
    if (!value_->is_number_integer()) refuse("but should be an integer");
    if (value_->is_number_unsigned() && value_->get<uint64_t>() > INT64_MAX) {
      refuse("which is too large");
    }
  }
  if (std::is_same_v<T, double> && !value_->is_number()) refuse("but should be a number");
  if (std::is_same_v<T, std::string> && !value_->is_string()) refuse("but should be text");
  return value_->get<T>();
}

template bool Json::as() const;
template int64_t Json::as() const;
template double Json::as() const;
template std::string Json::as() const;

int64_t Json::within(int64_t least, int64_t most) const {
  const auto value = as<int64_t>();
  if (value < least || value > most) refuse(message("but should be from ", least, " to ", most));
  return value;
}

void Json::refuse(const std::string& why) const {
  const std::string value = *this ? value_->dump(-1, ' ', /*ensure_ascii=*/true) : "missing";
  fail(place_, " is ", cut_short(value), ", ", why);
}

}  // namespace examples
