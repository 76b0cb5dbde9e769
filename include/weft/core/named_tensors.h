#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "weft/core/export.h"
#include "weft/core/tensor.h"

namespace weft {

/// Tensors by name, in the order that they were added: a state dict, or the contents of a file.
///
///     NamedTensors weights{{"w", w}, {"b", b}};
///     for (const auto& [name, value] : weights) ...
class WEFT_API NamedTensors {
 public:
  using value_type = std::pair<std::string, Tensor>;
  using const_iterator = std::vector<value_type>::const_iterator;

  NamedTensors() = default;
  /// Throws if a name comes twice.
  NamedTensors(std::initializer_list<value_type> entries);

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] bool contains(const std::string& name) const;
  /// The tensor of that name. Throws `IndexError` if there is none.
  [[nodiscard]] Tensor at(const std::string& name) const;

  /// Adds `value` at the end, or in the place of the tensor that already has this name.
  void set(const std::string& name, Tensor value);
  /// Removes the tensor of that name. Throws `IndexError` if there is none.
  void erase(const std::string& name);

  [[nodiscard]] const_iterator begin() const { return entries_.begin(); }
  [[nodiscard]] const_iterator end() const { return entries_.end(); }

 private:
  [[nodiscard]] size_t position_of(const char* op, const std::string& name) const;

  std::vector<value_type> entries_;
  std::map<std::string, size_t> positions_;
};

}  // namespace weft
