#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/nn/module.h"

namespace weft::detail {

/// Everything that a module holds, at any depth, in the order that `members()` shows it.
struct MemberVisitor {
  enum class Role : uint8_t { parameter, buffer };

  struct Entry {
    std::string key;
    Tensor tensor;
    Role role;
  };

  explicit MemberVisitor(const nn::Module& root);

  /// A tied tensor comes once for each of its keys.
  std::vector<Entry> tensors;
  /// The root included.
  std::vector<nn::Module*> modules;
};

}  // namespace weft::detail
