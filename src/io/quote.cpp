#include "io/quote.h"

#include <nlohmann/json.hpp>
#include <tuple>

namespace weft::io {

using Json = nlohmann::json;

bool is_utf8(const std::string& bytes) {
  try {
    std::ignore = Json(bytes).dump();
    return true;
  } catch (const Json::type_error&) {
    return false;
  }
}

std::string json_string(const std::string& value) {
  return Json(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string quoted_name(const std::string& name) {
  constexpr size_t longest = 200;
  return json_string(name.size() > longest ? name.substr(0, longest) + "..." : name);
}

}  // namespace weft::io
