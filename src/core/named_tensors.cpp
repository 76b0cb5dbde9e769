#include "weft/core/named_tensors.h"

#include "core/fail.h"

namespace weft {

NamedTensors::NamedTensors(std::initializer_list<value_type> entries) {
  for (const auto& [name, value] : entries) {
    if (contains(name)) fail<IndexError>("NamedTensors: the name \"{}\" comes twice", name);
    set(name, value);
  }
}

bool NamedTensors::contains(const std::string& name) const { return positions_.contains(name); }

Tensor NamedTensors::at(const std::string& name) const {
  return entries_[position_of("at", name)].second;
}

void NamedTensors::set(const std::string& name, Tensor value) {
  if (const auto found = positions_.find(name); found != positions_.end()) {
    entries_[found->second].second = std::move(value);
    return;
  }
  entries_.emplace_back(name, std::move(value));
  try {
    positions_.emplace(entries_.back().first, entries_.size() - 1);
  } catch (...) {
    entries_.pop_back();
    throw;
  }
}

void NamedTensors::erase(const std::string& name) {
  const size_t erased = position_of("erase", name);
  positions_.erase(name);
  entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(erased));
  for (auto& [other, position] : positions_) {
    if (position > erased) --position;
  }
}

size_t NamedTensors::position_of(const char* op, const std::string& name) const {
  const auto found = positions_.find(name);
  if (found == positions_.end()) {
    fail<IndexError>("{}: none of the {} tensors is named \"{}\"", op, size(), name);
  }
  return found->second;
}

}  // namespace weft
