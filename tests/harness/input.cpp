#include "harness/input.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <stdexcept>

#include "core/layout.h"
#include "weft/ops/creation.h"

namespace weft::test {
namespace {

constexpr std::array<std::string_view, 10> short_names = {"bool", "u8",  "i8",   "i16", "i32",
                                                          "i64",  "f16", "bf16", "f32", "f64"};

double number(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0') throw std::invalid_argument("\"" + text + "\" is not a number");
  return value;
}

std::vector<double> special_values(DType dtype) {
  const auto reals = [](double subnormal, double large) -> std::vector<double> {
    constexpr double inf = std::numeric_limits<double>::infinity();
    return {std::nan(""), inf, -inf, 0.0, -0.0, 1, -1, 100, -100, subnormal, large, -large};
  };
  switch (dtype) {
    case bool_: return {0, 1};
    case uint8: return {0, 1, 128, 255};
    case int8: return {0, -1, INT8_MIN, INT8_MAX};
    case int16: return {0, -1, INT16_MIN, INT16_MAX};
    case int32: return {0, -1, INT32_MIN, INT32_MAX};
    case int64: return {0, -1, -0x1p63, 0x1p53 - 1, 0x1p32};
    case float16: return reals(0x1p-20, 0x1p15);
    case float64: return reals(0x1p-1030, 0x1p1023);
    default: return reals(0x1p-130, 0x1p127);
  }
}

Shape parse_shape(const std::string& text) {
  if (!text.starts_with('[') || !text.ends_with(']')) {
    throw std::invalid_argument("\"" + text + "\" is not a shape such as [2,3]");
  }
  Shape shape;
  if (text == "[]") return shape;
  for (const std::string& size : split(text.substr(1, text.size() - 2), ',')) {
    shape.push_back(static_cast<int64_t>(number(size)));
  }
  return shape;
}

Input parse_input(const std::string& text, DType dtype) {
  const std::vector<std::string> parts = split(text, ':');
  Input input{parse_shape(parts[0]), dtype};
  bool special = false;
  bool ranged = false;
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string& part = parts[i];
    if (const auto* name = std::ranges::find(short_names, part); name != short_names.end()) {
      input.dtype = static_cast<DType>(name - short_names.begin());
    } else if (part == "whole") {
      input.whole = true;
    } else if (part == "special") {
      special = true;
    } else if (part.starts_with("with=")) {
      for (const auto& value : split(part.substr(5), ',')) input.specials.push_back(number(value));
    } else if (const size_t dots = part.find(".."); dots != std::string::npos) {
      input.low = number(part.substr(0, dots));
      input.high = number(part.substr(dots + 2));
      ranged = true;
    } else {
      throw std::invalid_argument("\"" + part + "\" does not describe an input");
    }
  }

  if (special) {
    input.specials = special_values(input.dtype);
    input.special_period = 2;
  }
  if (is_floating_point(input.dtype)) return input;
  input.whole = true;
  if (!ranged) {
    input.low = -9;
    input.high = 10;
  }
  if (input.dtype <= uint8) input.low = std::max(input.low, 0.0);
  if (input.dtype == bool_) input.high = 2;
  return input;
}

double value_at(const Input& input, uint64_t bits) {
  // The fraction takes the upper bits, which leaves the lowest to pick the special elements.
  if (!input.specials.empty() && bits % input.special_period == 0) {
    return input.specials[(bits >> 32) % input.specials.size()];
  }
  const double value = input.low + (input.high - input.low) * fraction(bits);
  return input.whole ? std::floor(value) : value;
}

/// Stores the elements directly, so that no kernel has a hand in them.
template <class T, class Via = T>
Tensor make_as(const Input& input, uint64_t seed) {
  Tensor made = empty(input.shape, {.dtype = input.dtype, .device = Device::cpu()});
  uint64_t index = 0;
  for (T& element : made.span<T>()) {
    element = T(static_cast<Via>(value_at(input, hashed(seed, index++))));
  }
  return made;
}

}  // namespace

int64_t Input::numel() const { return product(shape); }

Tensor Input::make(uint64_t seed) const {
  switch (dtype) {
    case bool_: return make_as<bool>(*this, seed);
    case uint8: return make_as<uint8_t, int64_t>(*this, seed);
    case int8: return make_as<int8_t, int64_t>(*this, seed);
    case int16: return make_as<int16_t, int64_t>(*this, seed);
    case int32: return make_as<int32_t>(*this, seed);
    case int64: return make_as<int64_t>(*this, seed);
    case float16: return make_as<Float16, float>(*this, seed);
    case bfloat16: return make_as<BFloat16, float>(*this, seed);
    case float32: return make_as<float>(*this, seed);
    default: return make_as<double>(*this, seed);
  }
}

std::vector<Input> parse_inputs(std::string_view text, DType dtype) {
  std::vector<Input> inputs;
  for (const std::string& word : split(text, ' ')) {
    if (!word.empty()) inputs.push_back(parse_input(word, dtype));
  }
  return inputs;
}

Tensor example(std::string_view text, uint64_t seed) {
  return parse_input(std::string(text), float32).make(seed);
}

std::string short_name(DType dtype) { return std::string(short_names[static_cast<size_t>(dtype)]); }

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    std::string_view part = text.substr(start, end - start);
    while (part.starts_with(' ')) part.remove_prefix(1);
    while (part.ends_with(' ')) part.remove_suffix(1);
    parts.emplace_back(part);
    start = end + 1;
  }
  return parts;
}

}  // namespace weft::test
