#include <zlib.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "data/idx_files.h"
#include "support/expect.h"
#include "support/temp_dir.h"

namespace weft {
namespace {

using test::idx_file;
using test::TempDir;
using Four = std::array<std::string, 4>;

const Four usual_names{"train-images-idx3-ubyte", "train-labels-idx1-ubyte",
                       "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"};
const Four small_set{idx_file({2, 2, 3}, "abcdefghijk\xff"), idx_file({2}, "\x09\xc8"),
                     idx_file({1, 2, 3}, "mnopqr"), idx_file({1}, "\x03")};

std::string gzipped(const std::string& bytes) {
  const TempDir folder;
  gzFile file = gzopen((folder / "gz").c_str(), "wb");
  gzwrite(file, bytes.data(), bytes.size());
  gzclose(file);
  return test::read_file(folder / "gz");
}

void write_set(const TempDir& folder, const std::string& prefix = "",
               const Four& names = usual_names) {
  for (size_t i = 0; i < 4; ++i) {
    folder.write(prefix + names[i],
                 names[i].ends_with(".gz") ? gzipped(small_set[i]) : small_set[i]);
  }
}

void expect_small_set(const std::string& folder) {
  const auto [train, test] = data::load_mnist(folder);
  EXPECT_IDENTICAL(train.images,
                   tensor({{{{97, 98, 99}, {100, 101, 102}}}, {{{103, 104, 105}, {106, 107, 255}}}},
                          {.dtype = uint8}));
  EXPECT_IDENTICAL(train.labels, tensor({9, 200}));
  EXPECT_EQ(test.images.shape(), Shape(1, 1, 2, 3));
  EXPECT_EQ(test.labels.item<int>(), 3);
}

/// Loads the small set with other bytes in one of its files.
void load_with(size_t file, const std::string& bytes) {
  const TempDir folder;
  write_set(folder);
  folder.write(usual_names[file], bytes);
  data::load_mnist(folder.path());
}

TEST(Mnist, ReadsTheNamesThatPeopleHave) {
  const std::vector<Four> layouts{
      usual_names,
      {"train-images-idx3-ubyte.gz", "train-labels.idx1-ubyte", "t10k-images.idx3-ubyte.gz",
       "t10k-labels-idx1-ubyte/t10k-labels.idx1-ubyte"},
      {"emnist-train-images-idx3-ubyte.gz", "emnist-train-labels-idx1-ubyte.gz",
       "emnist-test-images-idx3-ubyte.gz", "emnist-test-labels-idx1-ubyte.gz"}};
  for (const Four& names : layouts) {
    const TempDir folder;
    write_set(folder, "", names);
    folder.write("._" + names[0], "a resource fork");
    expect_small_set(folder.path());
  }
}

TEST(Mnist, ReadsTorchvisionsLayoutUnlessItIsAmbiguous) {
  const TempDir root;
  write_set(root, "MNIST/raw/");
  root.write("MNIST/raw/train-images-idx3-ubyte.gz", "the plain twin wins");
  for (const char* const folder : {"", "MNIST", "MNIST/raw"}) expect_small_set(root / folder);
  write_set(root, "KMNIST/raw/");
  EXPECT_FAILS(data::load_mnist(root.path()), IoError, "/KMNIST/raw", "/MNIST/raw", "one data set");
}

TEST(Mnist, ReadsDebiansFashionMnist) {
  const std::string folder = "/usr/share/datasets/fashion-mnist";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "dataset-fashion-mnist is not installed";
  const auto [train, test] = data::load_mnist(folder);
  EXPECT_EQ(train.images.shape(), Shape(60'000, 1, 28, 28));
  EXPECT_EQ(test.size(), 10'000);
  // From NumPy.
  EXPECT_EQ(sum(train.images).item<int64_t>(), 3'431'114'169);
  EXPECT_IDENTICAL(train.labels.narrow(0, 0, 5), tensor({9, 0, 0, 3, 0}));
}

TEST(Mnist, NamesWhatIsMissing) {
  const TempDir folder;
  EXPECT_FAILS(data::load_mnist(folder / "nowhere"), IoError, "nowhere", "No such file");
  write_set(folder);
  EXPECT_FAILS(data::load_mnist(folder / usual_names[0]), IoError, "Not a directory");
  std::filesystem::remove(folder / usual_names[3]);
  EXPECT_FAILS(data::load_mnist(folder.path()), IoError, folder.path(),
               "no t10k-labels-idx1-ubyte");
}

TEST(Mnist, RefusesEveryTruncation) {
  EXPECT_FAILS(load_with(0, ""), IoError, usual_names[0], "empty");
  for (const std::string& whole : {small_set[0], gzipped(small_set[0])}) {
    for (size_t length = 2; length < whole.size(); ++length) {
      EXPECT_FAILS(load_with(0, whole.substr(0, length)), IoError, usual_names[0], "truncated")
          << length;
    }
  }
}

TEST(Mnist, NamesDamageAndWrongKinds) {
  std::string bad_checksum = gzipped(small_set[2]);
  bad_checksum[bad_checksum.size() - 8] ^= 1;
  EXPECT_FAILS(load_with(2, bad_checksum), IoError, usual_names[2], "corrupt");
  EXPECT_FAILS(load_with(0, small_set[0] + "x"), IoError, "holds more than");
  EXPECT_FAILS(load_with(0, small_set[1]), IoError, usual_names[0], "holds labels, not images");
  EXPECT_FAILS(load_with(1, small_set[0]), IoError, usual_names[1], "holds images, not labels");
  EXPECT_FAILS(load_with(0, "\n<!DOCTYPE html><html>"), IoError, "HTML page");
  EXPECT_FAILS(load_with(0, "version https://git-lfs.github.com/spec/v1\n"), IoError, "Git LFS");
  EXPECT_FAILS(load_with(0, gzipped(gzipped(small_set[0]))), IoError, "gzip archive");
  EXPECT_FAILS(load_with(0, "label,pixel1"), IoError, "not an IDX file");
  EXPECT_FAILS(load_with(1, std::string{0, 0, 0x0d, 1}), IoError, "type 0x0d");
  EXPECT_FAILS(load_with(1, small_set[3]), IoError, "2 images", usual_names[1], "1 labels");
  EXPECT_FAILS(load_with(2, idx_file({1, 3, 2}, "abcdef")), IoError, "2 by 3", "3 by 2");
}

TEST(Mnist, RefusesAHeaderThatClaimsTooMuch) {
  EXPECT_FAILS(load_with(0, idx_file({10'000'000, 28, 28}, "abc")), IoError, "3 of the 7840000000");
  EXPECT_FAILS(load_with(0, idx_file({~0U, ~0U, ~0U}, "abc")), IoError, "limit of 8 GiB");
  EXPECT_FAILS(load_with(0, idx_file({0, ~0U, ~0U}, "")), IoError, "limit of 8 GiB");
}

/// A user's own data set: the numbers below `count`, and their doubles.
struct Numbers {
  size_t count;

  [[nodiscard]] size_t size() const { return count; }
  static std::vector<Tensor> get(const Tensor& indices) { return {indices, indices * tensor(2)}; }
};

using Batches = std::vector<std::vector<int>>;

Batches one_epoch(data::Loader& loader) {
  Batches batches;
  for (const auto& batch : loader) batches.push_back(batch[0].to_vector<int>());
  EXPECT_EQ(std::ssize(batches), loader.size());
  return batches;
}

Batches one_epoch(data::Loader&& loader) { return one_epoch(loader); }

TEST(Loader, CutsBatchesInOrder) {
  EXPECT_EQ(one_epoch({Numbers{5}, 2}), (Batches{{0, 1}, {2, 3}, {4}}));
  EXPECT_EQ(one_epoch({Numbers{5}, 2, {.drop_last = true}}), (Batches{{0, 1}, {2, 3}}));
  EXPECT_EQ(one_epoch({Numbers{2}, INT64_MAX}), (Batches{{0, 1}}));
  EXPECT_EQ(one_epoch({Numbers{2}, 3, {.drop_last = true}}), Batches{});
  EXPECT_EQ(one_epoch({Numbers{0}, 3, {.shuffle = true}}), Batches{});
  EXPECT_FAILS(data::Loader(Numbers{5}, 0), Error, "batch size is 0");
}

TEST(Loader, ShufflesEachEpochFromItsOwnGenerator) {
  const auto seeded = [](uint64_t seed) {
    manual_seed(seed);
    return data::Loader(Numbers{50}, 50, {.shuffle = true});
  };
  data::Loader loader = seeded(1);
  Batches first = one_epoch(loader);
  const Batches second = one_epoch(loader);
  EXPECT_NE(first, second);
  EXPECT_NE(one_epoch(seeded(2)), first);

  data::Loader twin = seeded(1);
  EXPECT_NE(one_epoch({Numbers{50}, 50, {.shuffle = true}}), first);
  EXPECT_EQ(one_epoch(twin), first);
  manual_seed(99);
  EXPECT_EQ(one_epoch(twin), second);

  std::ranges::sort(first[0]);
  EXPECT_EQ(first[0], arange(50).to_vector<int>());
}

TEST(Loader, KeepsImagesWithTheirLabels) {
  data::LabeledImages set{.images = arange(7, {.dtype = uint8}).view({7, 1, 1, 1}),
                          .labels = arange(7)};
  int64_t seen = 0;
  for (const auto& batch : data::Loader(set, 3, {.shuffle = true})) {
    EXPECT_IDENTICAL(batch[0].flatten().to(int64), batch[1]);
    seen += batch[1].numel();
  }
  EXPECT_EQ(seen, 7);
  set.labels = arange(6);
  EXPECT_FAILS(set.size(), ShapeError, "7 images but 6 labels");
}

TEST(Loader, OnlyItsOptionMovesData) {
  data::Loader moving(Numbers{4}, 2, {.device = Device::meta()});
  EXPECT_TRUE((*moving.begin())[1].device().is_meta());

  const TempDir folder;
  write_set(folder);
  const DeviceScope elsewhere(Device::meta());
  EXPECT_TRUE(data::load_mnist(folder.path()).train.labels.device().is_cpu());
  data::Loader staying(Numbers{4}, 2, {.shuffle = true});
  EXPECT_TRUE((*staying.begin())[1].device().is_cpu());
  EXPECT_TRUE(default_device().is_meta());
}

}  // namespace
}  // namespace weft
