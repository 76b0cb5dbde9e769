#include <map>
#include <memory>
#include <vector>

#include "support/expect.h"

namespace weft {
namespace {

using Fields = std::vector<Tensor>;

TEST(TensorDataset, PicksRowsOfEveryField) {
  const data::TensorDataset set{arange(6).view({3, 2}), tensor({0.5, 1.5, 2.5})};
  EXPECT_EQ(set.size(), 3);
  const Fields batch = set.get(tensor({2, 0}));
  EXPECT_IDENTICAL(batch[0], tensor({{4, 5}, {0, 1}}));
  EXPECT_IDENTICAL(batch[1], tensor({2.5, 0.5}));
  EXPECT_FAILS(data::TensorDataset({ones({3, 2}), ones({2})}), ShapeError, "[3, 2] and [2]");
  EXPECT_FAILS(data::TensorDataset(tensor(1), tensor(2)), ShapeError, "0-d");
  EXPECT_FAILS(data::TensorDataset{Fields{}}, Error, "at least one");
}

TEST(Subset, NestsAndKeepsItsOwnIndices) {
  const data::TensorDataset set{arange(5) * 10};
  const Tensor indices = tensor({4, 1, 3});
  const data::Subset outer(set, indices);
  indices.zero_();
  EXPECT_IDENTICAL(data::Subset(outer, tensor({2, 0}, {.dtype = int32})).get(arange(2))[0],
                   tensor({30, 40}));
  EXPECT_FAILS(data::Subset(set, tensor({5})), IndexError, "index 5", "5 examples");
  EXPECT_FAILS(data::Subset(set, tensor({true})), DTypeError, "bool");
  EXPECT_FAILS(data::Subset(set, tensor(1)), ShapeError, "vector");
}

/// It cannot be copied.
struct Squares {
  std::unique_ptr<int> count = std::make_unique<int>(11);

  [[nodiscard]] int size() const { return *count; }
  static Fields get(const Tensor& indices) {
    return data::collate(indices, [](int64_t i) { return Fields{full({2}, i * i), tensor(i)}; });
  }
};

TEST(RandomSplit, DealsEveryExampleOnce) {
  Generator generator(1);
  const auto [a, b, c] = data::random_split(Squares(), {0.5, 0.3, 0.2}, {.generator = &generator});
  // From PyTorch.
  EXPECT_EQ((std::vector{a.size(), b.size(), c.size()}), (std::vector<int64_t>{6, 3, 2}));
  const Tensor all = cat({a.indices(), b.indices(), c.indices()});
  EXPECT_IDENTICAL(sort(all).values, arange(11));
  EXPECT_NE(all.to_vector<int>(), arange(11).to_vector<int>());
  EXPECT_IDENTICAL(b.get(arange(3))[1], b.indices());

  Generator twin(1);
  const auto parts = data::random_split(Squares(), std::vector{0, 11}, {.generator = &twin});
  EXPECT_IDENTICAL(parts[1].indices(), all);
  EXPECT_FAILS(data::random_split(Squares(), {5, 5}), Error, "add up to 10", "11");
  EXPECT_FAILS(data::random_split(Squares(), {0.5, 0.6}), Error, "add up to 1.1");
  EXPECT_FAILS(data::random_split(Squares(), {12, -1}), Error, "negative");
}

TEST(Collate, StacksExamplesOrNamesTheOddOne) {
  EXPECT_IDENTICAL(Squares::get(tensor({3, 1, 2}))[0], tensor({{9, 9}, {1, 1}, {4, 4}}));
  EXPECT_FAILS(data::collate(tensor({7, 9}), [](int64_t i) { return Fields{ones({i})}; }),
               ShapeError, "[7] in example 7", "[9] in example 9");
  EXPECT_FAILS(data::collate(tensor({1, 2}), [](int64_t i) { return Fields(i, ones({1})); }),
               ShapeError, "example 2 has 2");
}

Fields transformed(const data::Transform& transform, Fields batch) {
  std::vector<Generator> generators;
  generators.reserve(batch[0].size(0));
  for (int64_t i = 0; i < batch[0].size(0); ++i) generators.emplace_back(i);
  transform(batch, generators);
  return batch;
}

using Tally = std::map<std::vector<int>, int>;

Tally tally(const Tensor& batch) {
  Tally counts;
  for (const Tensor& example : unbind(batch)) ++counts[example.to_vector<int>()];
  return counts;
}

const Tensor& many_images() {
  static const Tensor images = tensor({{1, 2}, {3, 4}}, {.dtype = uint8}).expand({900, 1, 2, 2});
  return images;
}

TEST(RandomCrop, CutsEveryWindowEquallyOften) {
  const Fields batch =
      transformed(data::random_crop(2, {.padding = 1, .fill = 9, .fields = {0, 1}}),
                  {many_images(), many_images().squeeze(1).to(int64), arange(900)});
  Tally counts = tally(batch[0]);
  for (const std::vector<int>& window : std::vector<std::vector<int>>{{9, 9, 9, 1},
                                                                      {9, 9, 1, 2},
                                                                      {9, 9, 2, 9},
                                                                      {9, 1, 9, 3},
                                                                      {1, 2, 3, 4},
                                                                      {2, 9, 4, 9},
                                                                      {9, 3, 9, 9},
                                                                      {3, 4, 9, 9},
                                                                      {4, 9, 9, 9}}) {
    EXPECT_NEAR(counts[window], 100, 35);
  }
  EXPECT_EQ(counts.size(), 9U);
  EXPECT_IDENTICAL(batch[1], batch[0].squeeze(1).to(int64));
  EXPECT_IDENTICAL(batch[2], arange(900));

  const auto mirrored =
      data::random_crop({1, 4}, {.padding = {0, 1}, .padding_mode = PadMode::reflect});
  counts = tally(transformed(mirrored, {many_images()})[0]);
  EXPECT_EQ((counts[{2, 1, 2, 1}] + counts[{4, 3, 4, 3}]), 900);
}

TEST(RandomHorizontalFlip, MirrorsWithItsProbability) {
  for (const double p : {0.0, 0.25, 1.0}) {
    Tally counts = tally(transformed(data::random_horizontal_flip({.p = p}), {many_images()})[0]);
    const int flipped = counts[{2, 1, 4, 3}];
    EXPECT_NEAR(flipped, 900 * p, 240 * p * (1 - p));
    EXPECT_EQ((counts[{1, 2, 3, 4}]), 900 - flipped);
  }
}

TEST(Transforms, DrawTheSameOnEveryDevice) {
  for (const auto& transform :
       {data::random_crop(2, {.padding = 1}), data::random_horizontal_flip()}) {
    const Tensor images = many_images().narrow(0, 0, 20);
    EXPECT_IDENTICAL(transformed(transform, {images.to(Device::cuda())})[0],
                     transformed(transform, {images})[0]);
    EXPECT_EQ(transformed(transform, {images.to(Device::meta())})[0].shape(), images.shape());
  }
}

TEST(Transforms, NameWhatDoesNotFit) {
  EXPECT_FAILS(data::random_crop(0), ShapeError, "0 by 0");
  EXPECT_FAILS(data::random_horizontal_flip({.p = 2}), Error, "p is 2");
  EXPECT_FAILS(transformed(data::random_crop(3), {many_images()}), ShapeError, "3 by 3", "padding");
  EXPECT_FAILS(transformed(data::random_crop(1), {arange(3)}), ShapeError, "field 0 is [3]");
  const auto both = data::random_crop(1, {.fields = {0, 1}});
  EXPECT_FAILS(transformed(both, {ones({1, 2, 2})}), IndexError, "no field 1");
  EXPECT_FAILS(transformed(both, {ones({1, 2, 2}), ones({1, 2, 3})}), ShapeError, "one size");
}

}  // namespace
}  // namespace weft
