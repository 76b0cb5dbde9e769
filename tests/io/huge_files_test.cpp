// Files past 4 GiB. They take up to 5 GiB of disk and 10 GiB of memory.

#include <fstream>
#include <string>
#include <vector>

#include "io/pickles.h"
#include "io/samples.h"
#include "support/huge.h"

namespace weft::test {
namespace {

using namespace pickles;

constexpr int64_t two_to_32 = int64_t{1} << 32;
constexpr int64_t size = two_to_32 + 100;

/// Where a count or an offset of 31 or 32 bits would go wrong. The nth holds n + 1, and the rest 0.
const std::vector<int64_t> marks{0, 99, (two_to_32 / 2) + 1, two_to_32 - 1, two_to_32, size - 1};

Tensor marked() {
  const Tensor bytes = zeros({size}, {.dtype = uint8});
  for (int value = 0; const int64_t at : marks) bytes[at].fill_(++value);
  return bytes;
}

void expect_marked(const Tensor& bytes) {
  ASSERT_EQ(bytes.shape(), Shape(size));
  for (int value = 0; const int64_t at : marks) EXPECT_EQ(bytes[at].item<int>(), ++value) << at;
  EXPECT_EQ(sum(bytes).item<int>(), 21);
}

struct HugeFiles : HugeTest {
  /// One tensor is past 4 GiB, and the other lies beyond it.
  void expect_round_trip(const std::string& name, const SaveOptions& options = {}) const {
    const Tensor after = tensor({7, 8, 9}, {.dtype = uint8});
    save({{"large", marked()}, {"after", after}}, folder / name, options);
    const NamedTensors loaded = load(folder / name);
    expect_marked(loaded.at("large"));
    EXPECT_IDENTICAL(loaded.at("after"), after);
  }

  TempDir folder;
};

TEST_F(HugeFiles, Safetensors) { expect_round_trip("w.safetensors"); }
TEST_F(HugeFiles, Npz) { expect_round_trip("w.npz"); }
TEST_F(HugeFiles, CompressedNpz) { expect_round_trip("w.npz", {.compress = true}); }

TEST_F(HugeFiles, Npy) {
  save(marked(), folder / "w.npy");
  expect_marked(load_tensor(folder / "w.npy"));
}

/// Writes a zip64 archive as PKWARE's APPNOTE lays it out, without checksums, as PyTorch may.
class SparseArchive {
 public:
  explicit SparseArchive(const std::string& path) : file_(path, std::ios::binary) {}

  /// Returns where the member's bytes go. Until they are put there, they are a hole.
  int64_t add(const std::string& name, int64_t bytes) {
    const std::string fields = little_endian(45, 4) + std::string(10, '\0') +
                               std::string(8, '\xff') + little_endian(name.size(), 2);
    const std::string sizes = little_endian(bytes, 8) + little_endian(bytes, 8);
    directory_ += "PK\1\2" + little_endian(45, 2) + fields + little_endian(28, 2) +
                  std::string(10, '\0') + std::string(4, '\xff') + name + little_endian(1, 2) +
                  little_endian(24, 2) + sizes + little_endian(end_, 8);
    const std::string header = "PK\3\4" + fields + little_endian(20, 2) + name +
                               little_endian(1, 2) + little_endian(16, 2) + sizes;
    put(end_, header);
    end_ += std::ssize(header) + bytes;
    ++members_;
    return end_ - bytes;
  }

  void add(const std::string& name, const std::string& bytes) {
    put(add(name, std::ssize(bytes)), bytes);
  }

  void put(int64_t at, const std::string& bytes) { file_.seekp(at) << bytes; }

  void close() {
    put(end_, directory_ + zip64_end(members_, end_, directory_.size(), end_ + directory_.size()));
    file_.close();
  }

 private:
  std::ofstream file_;
  std::string directory_;
  int64_t end_ = 0;
  int64_t members_ = 0;
};

TEST_F(HugeFiles, PyTorch) {
  SparseArchive archive(folder / "w.pt");
  archive.add("a/data.pkl", program(dict(word("large") + view(0, {size}, {1}, "ByteStorage") +
                                         word("far") + view(two_to_32, {2}, {99}, "ByteStorage") +
                                         word("wide") + view(0, {2}, {two_to_32}, "ByteStorage") +
                                         word("after") + view(0, {2}, {1}, "ByteStorage", "1"))));
  const int64_t start = archive.add("a/data/0", size);
  for (char value = 0; const int64_t at : marks) archive.put(start + at, {++value});
  archive.add("a/data/1", "\7\10");
  archive.close();

  const NamedTensors loaded = load(folder / "w.pt");
  expect_marked(loaded.at("large"));
  EXPECT_IDENTICAL(loaded.at("far").to(int64), tensor({5, 6}));
  EXPECT_IDENTICAL(loaded.at("wide").to(int64), tensor({1, 5}));
  EXPECT_IDENTICAL(loaded.at("after").to(int64), tensor({7, 8}));
}

TEST_F(HugeFiles, WhatIsSavedIsNeverTooLongAListToLoad) {
  const Tensor none = zeros({0});
  NamedTensors tensors;
  // The format's name is an entry too.
  while (tensors.size() < 499'999) tensors.set(std::to_string(tensors.size()), none);
  save(tensors, folder / "w");
  EXPECT_EQ(load(folder / "w").size(), tensors.size());

  tensors.set("one more", none);
  EXPECT_FAILS(save(tensors, folder / "w"), IoError, "limit of 500000");
  tensors.set("two more", none);
  EXPECT_FAILS(save(tensors, folder / "w.npz"), IoError, "limit of 500000");

  SparseArchive archive(folder / "w.npz");
  for (const auto& [name, value] : tensors) archive.add(name, 0);
  archive.close();
  EXPECT_FAILS(load(folder / "w.npz"), IoError, "500001 members");
}

}  // namespace
}  // namespace weft::test
