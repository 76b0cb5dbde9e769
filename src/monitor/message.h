#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weft::monitor {

/// The bytes of a value as it lies in memory, which is little-endian.
template <class T>
[[nodiscard]] std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// A protocol buffer message, written one numbered field at a time.
class Message {
 public:
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

  Message& integer(int field, int64_t value) { return key(field, Wire::varint).varint(value); }
  Message& real(int field, float value) { return key(field, Wire::four).raw(bytes_of(value)); }
  Message& real(int field, double value) { return key(field, Wire::eight).raw(bytes_of(value)); }
  Message& string(int field, std::string_view value) {
    return key(field, Wire::counted).varint(value.size()).raw(value);
  }
  Message& reals(int field, std::span<const double> values) {
    return string(field, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }
  Message& message(int field, const Message& value) { return string(field, value.bytes_); }

 private:
  enum class Wire : uint8_t { varint = 0, eight = 1, counted = 2, four = 5 };

  Message& key(int field, Wire wire) { return varint((field << 3) | static_cast<int>(wire)); }
  Message& varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
    return *this;
  }
  Message& raw(std::string_view bytes) {
    bytes_ += bytes;
    return *this;
  }

  std::string bytes_;
};

}  // namespace weft::monitor
