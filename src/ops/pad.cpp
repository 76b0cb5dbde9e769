#include <algorithm>
#include <cstdlib>

#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/creation.h"
#include "ops/gather_scatter.h"
#include "ops/joining.h"
#include "ops/size_tables.h"
#include "ops/write.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

/// What is added to one dimension of `size` entries, or if negative is cut from it.
struct Margins {
  int dim;
  int64_t size;
  int64_t before;
  int64_t after;

  [[nodiscard]] int64_t padded_size() const { return before + size + after; }
  [[nodiscard]] int64_t first_kept() const { return std::max<int64_t>(-before, 0); }
  [[nodiscard]] int64_t kept() const { return size - first_kept() + std::min<int64_t>(after, 0); }
};

void check(const Margins& margins, PadMode mode) {
  const auto [dim, size, before, after] = margins;
  const auto refuse = [&](std::string_view why) {
    fail<ShapeError>("pad: cannot add {} and {} to dimension {}, of size {}: {}", margins.before,
                     margins.after, margins.dim, margins.size, why);
  };
  constexpr int64_t limit = INT64_MAX / 4;
  const int64_t most = std::max(before, after);
  if (most > limit || std::min(before, after) < -limit) refuse("no tensor is that large");
  const bool copies_kept = mode == PadMode::constant || mode == PadMode::circular;
  if ((copies_kept ? margins.kept() : margins.padded_size()) < 0) {
    refuse("that crops more than there is");
  }
  if (mode == PadMode::reflect && most >= size) refuse("a reflection must be shorter than that");
  if (mode == PadMode::replicate && size == 0) refuse("there is no edge to replicate");
  if (mode == PadMode::circular && most > margins.kept()) refuse("it can wrap around only once");
}

/// The entry that place `i` of the padded dimension copies.
int64_t source_of(int64_t i, const Margins& margins, PadMode mode) {
  const int64_t place = i - margins.before;
  const int64_t last = margins.size - 1;
  if (mode == PadMode::reflect) return last - std::abs(last - std::abs(place));
  if (mode == PadMode::replicate) return std::clamp<int64_t>(place, 0, last);
  return margins.first_kept() + (place - margins.first_kept() + margins.kept()) % margins.kept();
}

Tensor pad_with_constant(Tensor x, std::span<const Margins> all, const Layout& layout,
                         Scalar value) {
  require_representable("pad", value, layout.dtype);
  Tensor y = allocate(layout, x.device());
  Tensor inside = y;
  for (const Margins& margins : all) {
    const int64_t start = std::max<int64_t>(margins.before, 0);
    const int64_t end = start + margins.kept();
    fill("pad", inside.narrow(margins.dim, 0, start), value);
    fill("pad", inside.narrow(margins.dim, end, margins.padded_size() - end), value);
    inside = inside.narrow(margins.dim, start, margins.kept());
    if (margins.kept() < margins.size) {
      x = x.narrow(margins.dim, margins.first_kept(), margins.kept());
    }
  }
  write("pad", inside, x);
  return y;
}

Tensor pad_with_own_entries(const Tensor& x, std::span<const Margins> all, const Layout& layout,
                            PadMode mode) {
  kernel::Addressing addressing{"pad", all_dims(layout.rank())};
  Vector<Tensor> indices;
  for (const Margins& margins : all) {
    addressing.follows[margins.dim] = kernel::Addressing::indexed;
    indices.push_back(table_along(x, margins.dim, margins.padded_size(), int64,
                                  [&](int64_t i) { return source_of(i, margins, mode); }));
  }
  return gathered(x, {addressing, layout.shape, indices}, layout);
}

}  // namespace

Tensor pad(Tensor x, const std::vector<int64_t>& amounts, const PadOptions& options) {
  Shape shape = impl(x, "pad").shape;
  if (amounts.size() % 2 != 0 || std::ssize(amounts) > 2 * x.dim()) {
    fail<ShapeError>("pad: got {} amounts for shape {}; give a pair for each dimension to pad",
                     amounts.size(), shape);
  }
  if (options.mode != PadMode::constant && options.value.to<double>() != 0) {
    fail<Error>("pad: value is {}, but only PadMode::constant takes one",
                options.value.to<double>());
  }

  Vector<Margins> all;
  for (int d = shape.size() - static_cast<int>(amounts.size() / 2); d < shape.size(); ++d) {
    const int pair = 2 * (shape.size() - 1 - d);
    const Margins margins{d, shape[d], amounts[pair], amounts[pair + 1]};
    if (margins.before == 0 && margins.after == 0) continue;
    check(margins, options.mode);
    shape[d] = margins.padded_size();
    all.push_back(margins);
  }
  const Layout layout = assembled_layout(shape, x.dtype(), {&x, 1});
  if (options.mode == PadMode::constant || all.empty()) {
    return pad_with_constant(std::move(x), all, layout, options.value);
  }
  return pad_with_own_entries(x, all, layout, options.mode);
}

}  // namespace weft
