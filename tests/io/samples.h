#pragma once

#include <filesystem>
#include <string>

#include "io/file_bytes.h"
#include "support/expect.h"
#include "support/temp_dir.h"

namespace weft::test {

/// The tensors of make_from_python.py.
[[nodiscard]] inline NamedTensors every_dtype() {
  const Tensor values = tensor({{0, 1, -2}, {3, 100, -128}});
  NamedTensors tensors;
  for (const DType dtype :
       {bool_, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64}) {
    tensors.set(dtype == bool_ ? "bool" : to_string(dtype), values.to(dtype));
  }
  tensors.set("scalar", tensor(2.5));
  tensors.set("empty", zeros({0, 3}));
  return tensors;
}

inline void expect_holds(const std::string& path, const NamedTensors& expected,
                         const LoadOptions& options = {}) {
  const NamedTensors loaded = load(path, options);
  EXPECT_EQ(loaded.size(), expected.size());
  for (const auto& [name, value] : expected) EXPECT_IDENTICAL(loaded.at(name), value) << name;
}

/// Replaces one file again and again, which is much quicker than a new folder each time.
[[nodiscard]] inline std::string scratch_file(const std::string& bytes) {
  static const TempDir folder;
  std::filesystem::remove(folder / "weights.bin");
  return folder.write("weights.bin", bytes);
}

inline NamedTensors load_bytes(const std::string& bytes) { return load(scratch_file(bytes)); }

/// Changes each byte of `whole` in a few ways. Every result must be read, or refused with an
/// `IoError`. Returns how many were refused.
inline int count_refused_mutations(const std::string& whole, const auto& read) {
  int refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    for (const int bits : {0x01, 0x20, 0xff}) {
      std::string changed = whole;
      changed[at] = static_cast<char>(changed[at] ^ bits);
      try {
        read(changed);
      } catch (const IoError&) {
        ++refused;
      }
    }
  }
  return refused;
}

}  // namespace weft::test
