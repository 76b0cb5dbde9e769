#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "weft/nn/module.h"

namespace weft::detail {

/// Everything that a module holds, at any depth, in the order that `members()` shows it.
struct MemberVisitor {
  enum class Role : uint8_t { parameter, buffer, transient_buffer };

  struct Entry {
    std::string key;
    Tensor tensor;
    Role role;
    /// The module's own handle.
    Tensor* member;
  };

  struct Submodule {
    std::string key;
    nn::Module* module;
    /// 0 for the root.
    int depth;
    /// Its tensors, at any depth, are `tensors[first_tensor]` up to `tensors[end_tensor]`.
    size_t first_tensor;
    size_t end_tensor;
  };

  explicit MemberVisitor(const nn::Module& root);

  /// A tied tensor comes once for each of its keys.
  std::vector<Entry> tensors;
  /// The root first, and each module before those inside it.
  std::vector<Submodule> modules;
  /// Of the next module to be shown.
  int depth = 0;
};

/// The name of the module's class, without namespaces or template arguments.
[[nodiscard]] std::string class_name(const nn::Module& module);

}  // namespace weft::detail
