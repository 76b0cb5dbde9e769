#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "weft/core/export.h"
#include "weft/core/tensor.h"

namespace weft::detail {
struct MemberVisitor;
}

namespace weft::nn {

class Module;

struct BufferOptions {
  detail::ByName _{};
  bool persistent = true;  ///< Whether `state_dict()` holds it.
};

/// What a module shows its members to. Calls chain, and names join into PyTorch's keys:
///
///     m("scale", scale)("layers", layers).buffer("mask", mask);  // scale, layers.0.weight, mask
///
/// An absent tensor, an empty optional and a null pointer are left out. An empty name adds no level
/// to the keys.
class WEFT_API Members {
 public:
  Members(const Members&) = delete;
  Members& operator=(const Members&) = delete;

  /// A parameter. Make it with `{.requires_grad = true}` for it to be trained.
  Members& operator()(std::string_view name, Tensor& parameter);
  Members& operator()(std::string_view name, Module& module);

  /// A vector or an array of members, named by position.
  template <class List>
    requires(!std::is_base_of_v<Module, List>) && requires(List list) { list.begin(); }
  Members& operator()(std::string_view name, List& list) {
    Members inner(*visitor_, key(name));
    size_t position = 0;
    for (auto& member : list) inner(std::to_string(position++), member);
    return *this;
  }

  /// An optional member, or a smart pointer to one.
  template <class Maybe>
    requires(!std::is_base_of_v<Module, Maybe>) &&
            requires(Maybe maybe) { maybe ? &*maybe : nullptr; }
  Members& operator()(std::string_view name, Maybe& maybe) {
    return maybe ? (*this)(name, *maybe) : *this;
  }

  /// A tensor that is saved and moved with the module, but is not a parameter.
  Members& buffer(std::string_view name, Tensor& buffer, const BufferOptions& options = {});

 private:
  friend struct detail::MemberVisitor;

  Members(detail::MemberVisitor& visitor, std::string prefix)
      : visitor_(&visitor), prefix_(std::move(prefix)) {}

  [[nodiscard]] std::string key(std::string_view name) const;

  detail::MemberVisitor* visitor_;
  std::string prefix_;
};

}  // namespace weft::nn
