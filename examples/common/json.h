#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <utility>
#include <vector>

namespace examples {

/// A value in a JSON file. It knows where it is, so that each error names the file and the key.
class Json {
 public:
  [[nodiscard]] static Json read(const std::string& path);

  /// A missing key reads as null, and so does any key of null.
  [[nodiscard]] Json operator[](const std::string& key) const;
  /// Whether it is not null.
  explicit operator bool() const;
  [[nodiscard]] bool is_list() const;

  /// The entries of a list or of an object. Null has none.
  [[nodiscard]] std::vector<Json> items() const;
  [[nodiscard]] std::vector<Json> items(size_t exactly) const;
  [[nodiscard]] std::vector<std::pair<std::string, Json>> members() const;

  /// `T` is bool, int64_t, double or std::string.
  template <class T>
  [[nodiscard]] T as() const;
  template <class T>
  [[nodiscard]] T value_or(T fallback) const {
    return *this ? as<T>() : std::move(fallback);
  }
  /// A whole number from `least` to `most`.
  [[nodiscard]] int64_t within(int64_t least, int64_t most) const;

  /// Refuses a setting that is neither null nor `supported`.
  template <class T>
  void expect(const T& supported) const {
    if (value_or(supported) != supported) refuse();
  }
  /// Throws "FILE: KEY is VALUE, `why`".
  [[noreturn]] void refuse(const std::string& why = "which is not supported") const;

 private:
  Json(std::shared_ptr<const nlohmann::json> value, std::string place)
      : value_(std::move(value)), place_(std::move(place)) {}

  [[nodiscard]] Json child(const nlohmann::json& value, const std::string& key) const;

  std::shared_ptr<const nlohmann::json> value_;
  std::string place_;
};

}  // namespace examples
