#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/core/named_tensors.h"

namespace weft::detail {

/// The numbers that make up a schedule or a scaler, with the values that each may take. One list
/// serves to check its options, to save them and to load them.
class Fields {
 public:
  /// What a number must be, as a test and in words.
  struct Rule {
    bool (*holds)(double value);
    std::string_view words;
  };
  static constexpr Rule any{[](double /*x*/) { return true; }, ""};
  static constexpr Rule not_negative{[](double x) { return x >= 0; }, "0 or more"};
  static constexpr Rule positive{[](double x) { return x > 0; }, "above 0"};
  static constexpr Rule fraction{[](double x) { return x >= 0 && x < 1; },
                                 "at least 0 and below 1"};
  /// Far from overflow, however many steps follow.
  static constexpr Rule counter{[](double x) { return x >= 0 && x < 0x1p62; }, "a count"};

  explicit Fields(std::string_view owner) : owner_(owner) {}

  template <class T>
  Fields& operator()(std::string_view name, T& value, Rule rule = any) {
    fields_.push_back({prefix + std::string(name), &value, rule});
    return *this;
  }

  /// Throws if a value breaks its rule.
  void check() const;
  [[nodiscard]] NamedTensors state_dict() const;
  /// Sets all of the values, or throws and sets none.
  void load_state_dict(const NamedTensors& state) const;

  /// Goes before the names that are added from now on.
  std::string prefix;

 private:
  struct Field {
    std::string key;
    std::variant<double*, int64_t*, bool*> value;
    Rule rule;
  };

  void check(const Field& field, double value) const;

  std::string owner_;
  std::vector<Field> fields_;
};

}  // namespace weft::detail
