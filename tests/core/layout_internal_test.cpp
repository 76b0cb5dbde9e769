#include "core/layout.h"
#include "support/expect.h"

namespace weft::test {
namespace {

/// Each element's offset, in row-major order.
std::vector<int64_t> offsets_of(const Layout& layout) {
  std::vector<int64_t> offsets{0};
  for (int d = 0; d < layout.rank(); ++d) {
    std::vector<int64_t> longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < layout.shape[d]; ++i)
        longer.push_back(offset + i * layout.strides[d]);
    }
    offsets = longer;
  }
  return offsets;
}

/// Every layout of three dimensions, with sizes up to 3 and a mix of strides.
std::vector<Layout> small_layouts() {
  constexpr std::array<int64_t, 6> strides = {0, 1, 2, 3, 6, 9};
  std::vector<Layout> layouts;
  for (int s = 0; s < 27; ++s) {
    for (int t = 0; t < 216; ++t) {
      layouts.push_back({{s % 3 + 1, s / 3 % 3 + 1, s / 9 + 1},
                         {strides[t % 6], strides[t / 6 % 6], strides[t / 36]}});
    }
  }
  return layouts;
}

TEST(Layout, PropertiesAgreeWithTheOffsets) {
  for (const Layout& layout : small_layouts()) {
    SCOPED_TRACE(to_string(layout.shape) + to_string(layout.strides));
    std::vector<int64_t> offsets = offsets_of(layout);
    const std::vector<int64_t> counting = offsets_of(contiguous_layout(layout.numel(), float32));
    ASSERT_EQ(layout.is_contiguous(), offsets == counting);

    std::ranges::sort(offsets);
    ASSERT_EQ(layout.extent(), offsets.back() + 1);
    ASSERT_EQ(layout.is_dense(), offsets == counting);
    // It may be cautious, but must never miss an overlap.
    ASSERT_TRUE(layout.overlaps_itself() || std::ranges::adjacent_find(offsets) == offsets.end());
    ASSERT_TRUE(dense_like(layout, float32).is_dense());
  }
}

TEST(Layout, AViewExistsExactlyWhenStridesCanExpressIt) {
  for (const Layout& layout : small_layouts()) {
    const std::vector<int64_t> offsets = offsets_of(layout);
    const int64_t count = layout.numel();
    for (int64_t columns = 1; columns <= count; ++columns) {
      if (count % columns != 0) continue;
      // The only strides that could work are the distances to the first element's neighbours.
      const Shape shape{count / columns, columns};
      const Layout only{shape, {offsets[columns % count], offsets[1 % count]}};
      const std::optional<Strides> found = reshaped_strides(layout, shape);
      ASSERT_EQ(found.has_value(), offsets_of(only) == offsets)
          << layout.shape << layout.strides << shape;
      ASSERT_TRUE(!found || offsets_of({shape, *found}) == offsets)
          << layout.shape << layout.strides << shape;
    }
  }
}

TEST(Layout, BroadcastsAsNumPyDoes) {
  EXPECT_EQ(broadcast_shapes("op", {8, 1, 6, 1}, {7, 1, 5}), (Shape{8, 7, 6, 5}));
  EXPECT_EQ(broadcast_shapes("op", {1, 0}, {3, 1}), (Shape{3, 0}));
  EXPECT_FAILS(broadcast_shapes("op", {2, 1}, {8, 4, 3}), ShapeError, "sizes 2 and 4");
  EXPECT_EQ(broadcast_strides(contiguous_layout({3, 1}, float32), {2, 3, 4}), (Strides{0, 1, 0}));
}

}  // namespace
}  // namespace weft::test
