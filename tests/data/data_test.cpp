#include <sys/stat.h>

#include <array>
#include <string>
#include <vector>

#include "data/idx_files.h"
#include "io/file_bytes.h"
#include "support/expect.h"
#include "support/temp_dir.h"

namespace weft {
namespace {

using test::gzipped;
using test::idx_file;
using test::TempDir;
using Four = std::array<std::string, 4>;

const Four usual_names{"train-images-idx3-ubyte", "train-labels-idx1-ubyte",
                       "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"};
const Four small_set{idx_file({2, 2, 3}, "abcdefghijk\xff"), idx_file({2}, "\x09\xc8"),
                     idx_file({1, 2, 3}, "mnopqr"), idx_file({1}, "\x03")};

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
  // Opening it as a file would wait for a writer.
  ASSERT_EQ(mkfifo((folder / usual_names[3]).c_str(), 0600), 0);
  EXPECT_FAILS(data::load_mnist(folder.path()), IoError, "not a regular file");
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
  EXPECT_FAILS(load_with(0, idx_file({1U << 30, ~0U, 0}, "")), IoError, "limit of 8 GiB");
  EXPECT_FAILS(load_with(0, idx_file({0, ~0U, ~0U}, "")), IoError, "limit of 8 GiB");
}

TEST(Mnist, StaysOnTheCpu) {
  const TempDir folder;
  write_set(folder);
  const DeviceScope elsewhere(Device::meta());
  EXPECT_TRUE(data::load_mnist(folder.path()).train.labels.device().is_cpu());
}

/// A black image, but for one green pixel in row 2 and column 3.
std::string cifar_record(char label) {
  std::string record(3073, '\0');
  record[0] = label;
  record[1 + 1024 + (2 * 32) + 3] = static_cast<char>(200 + label);
  return record;
}

void write_cifar(const TempDir& folder, const std::string& prefix = "") {
  for (char i = 1; i <= 5; ++i) {
    folder.write(prefix + "data_batch_" + std::to_string(i) + ".bin",
                 cifar_record(i) + cifar_record(0));
  }
  folder.write(prefix + "test_batch.bin", cifar_record(9));
}

TEST(Cifar10, ReadsTheBinaryVersion) {
  const TempDir root;
  write_cifar(root, "cifar-10-batches-bin/");
  for (const char* const folder : {"", "cifar-10-batches-bin"}) {
    const auto [train, test] = data::load_cifar10(root / folder);
    EXPECT_IDENTICAL(train.labels, tensor({1, 0, 2, 0, 3, 0, 4, 0, 5, 0}));
    EXPECT_EQ(train.images.shape(), Shape(10, 3, 32, 32));
    EXPECT_TRUE(train.images.is_contiguous());
    EXPECT_IDENTICAL(train.images[{ellipsis, 1, 2, 3}], (train.labels + 200).to(uint8));
    EXPECT_EQ(sum(test.images).item<int>(), 209);
  }
}

TEST(Cifar10, NamesWhatIsWrong) {
  const TempDir folder;
  EXPECT_FAILS(data::load_cifar10(folder.path()), IoError, "data_batch_1.bin", "No such file");
  folder.write("data_batch_1", "a pickle");
  EXPECT_FAILS(data::load_cifar10(folder.path()), IoError, "Python version");
  write_cifar(folder);
  for (const auto& [bytes, cause] : {std::pair{cifar_record(1) + "x", "truncated"},
                                     {cifar_record(10), "label of 10"},
                                     {"<html>", "HTML page"},
                                     {"", "empty"}}) {
    folder.write("test_batch.bin", bytes);
    const char* const phrase = cause;
    EXPECT_FAILS(data::load_cifar10(folder.path()), IoError, "test_batch.bin", phrase);
  }
}

}  // namespace
}  // namespace weft
