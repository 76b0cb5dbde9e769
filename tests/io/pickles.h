#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/file_bytes.h"

// Pieces of pickles, in the opcodes that Python's pickletools.py documents.
namespace weft::test::pickles {

inline std::string word(const std::string& letters) {
  return "X" + little_endian(letters.size(), 4) + letters;
}

inline std::string integer(int64_t value) { return "\x8a\x08" + little_endian(value, 8); }

inline std::string integers(const std::vector<int64_t>& values) {
  std::string tuple = "(";
  for (const int64_t value : values) tuple += integer(value);
  return tuple + "t";
}

inline std::string call(const std::string& module, const std::string& name,
                        const std::string& arguments) {
  return "c" + module + "\n" + name + "\n(" + arguments + "tR";
}

inline std::string dict(const std::string& entries) { return "}(" + entries + "u"; }

/// A tensor on the storage data/`key`.
inline std::string view(int64_t offset, const std::vector<int64_t>& shape,
                        const std::vector<int64_t>& strides,
                        const std::string& type = "ShortStorage", const std::string& key = "0") {
  const std::string storage = "(" + word("storage") + "ctorch\n" + type + "\n" + word(key) +
                              word("cuda:0") + integer(3) + "tQ";
  return call("torch._utils", "_rebuild_tensor_v2",
              storage + integer(offset) + integers(shape) + integers(strides) + "\x89}");
}

/// A whole pickle of `value`.
inline std::string program(const std::string& value) { return "\x80\x02" + value + "."; }

}  // namespace weft::test::pickles
