#include "weft/core/shape.h"

#include <algorithm>
#include <ostream>

#include "core/fail.h"

namespace weft {

Shape::Shape(std::span<const int64_t> sizes) : count_(static_cast<int>(sizes.size())) {
  if (sizes.size() > max_rank) throw_too_many(sizes.size());
  std::ranges::copy(sizes, begin());
}

void Shape::throw_too_many(size_t count) {
  fail<ShapeError>("a tensor can have at most {} dimensions, not {}", max_rank, count);
}

std::string to_string(const Shape& shape) {
  std::string sizes;
  for (const int64_t size : shape) sizes += text("{}{}", sizes.empty() ? "" : ", ", size);
  return "[" + sizes + "]";
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }

}  // namespace weft
