#include <sys/stat.h>

#include <string>
#include <vector>

#include "io/samples.h"
#include "support/expect.h"
#include "support/source_file.h"
#include "support/temp_dir.h"

namespace weft {
namespace {

using test::every_dtype;
using test::expect_holds;
using test::little_endian;
using test::load_bytes;
using test::read_file;
using test::TempDir;

NamedTensors load_header(const std::string& json, const std::string& data = "") {
  return load_bytes(test::safetensors_file(json, data));
}

std::string entry(const std::string& dtype, const std::string& shape, const std::string& offsets) {
  return R"({"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
}

NamedTensors load_entry(const std::string& json, const std::string& data = "") {
  return load_header(R"({"w":)" + json + "}", data);
}

TEST(Safetensors, OpensFilesFromPythonAndFromEarlierVersions) {
  for (const std::string name : {"from_python", "from_weft"}) {
    const std::string path = test::source_file("io/" + name + ".safetensors");
    expect_holds(path, every_dtype());
    EXPECT_EQ(load_metadata(path), (Metadata{{"format", "pt"}}));
  }
}

TEST(Safetensors, WritesTheBytesThatPyTorchIsKnownToRead) {
  const TempDir folder;
  save(every_dtype(), folder / "w");
  EXPECT_EQ(read_file(folder / "w"), read_file(test::source_file("io/from_weft.safetensors")));
  EXPECT_EQ(load(folder / "w").begin()->first, "bool");
}

TEST(Safetensors, SavesLogicalValuesOfAnyLayout) {
  const TempDir folder;
  const Tensor x = arange(6.0).view({2, 3}).detach().requires_grad_();
  save({{"x", x},
        {"tied", x},
        {"transposed", x.transpose(0, 1)},
        {"row", x[1]},
        {"expanded", x[0].expand({2, 3})}},
       folder / "w");
  expect_holds(folder / "w", {{"x", x},
                              {"tied", x},
                              {"transposed", tensor({{0.0, 3.0}, {1.0, 4.0}, {2.0, 5.0}})},
                              {"row", tensor({3.0, 4.0, 5.0})},
                              {"expanded", tensor({{0.0, 1.0, 2.0}, {0.0, 1.0, 2.0}})}});
  const DeviceScope elsewhere(Device::meta());
  EXPECT_TRUE(load(folder / "w").at("x").device().is_cpu());

  save({}, folder / "w");
  EXPECT_TRUE(load(folder / "w").empty());
}

TEST(Safetensors, TextStaysText) {
  const TempDir folder;
  const std::string awkward = std::string("\"},\\\n{é日本") + '\0' + "end";
  const Metadata metadata{{awkward, awkward}, {"format", "np"}, {"shape", "[1]"}};
  const NamedTensors tensors{{awkward, ones({1})}, {"", ones({2})}, {"dtype", ones({3})}};
  save(tensors, folder / "w", {.metadata = metadata});
  expect_holds(folder / "w", tensors);
  EXPECT_EQ(load_metadata(folder / "w"), metadata);
}

TEST(Safetensors, AcceptsWhatOtherWritersAdd) {
  const NamedTensors loaded = load_header(
      R"( {"__metadata__":null,"w":{"note":{"shape":[-1]},"data_offsets":[0,2],"shape":[2],"dtype":"BOOL"}} )",
      std::string{0, 7});
  EXPECT_IDENTICAL(loaded.at("w").to(int64), tensor({0, 1}));
}

TEST(Safetensors, KeepsTiedWeightsTied) {
  struct Tied : nn::Module {
    Tied() { head.weight = table.weight; }
    void members(nn::Members& m) override { m("table", table)("head", head); }

    nn::Linear table{2, 3};
    nn::Linear head{2, 3};
  };
  const TempDir folder;
  const Tied first;
  save(first.state_dict(), folder / "w");
  Tied second;
  second.load_state_dict(load(folder / "w"));
  EXPECT_IDENTICAL(second.head.weight, first.table.weight);
  EXPECT_EQ(second.head.weight.id(), second.table.weight.id());
}

TEST(Safetensors, MapsPrivatelyWhileATensorLives) {
  const TempDir folder;
  const std::string path = folder / "w";
  const auto is_mapped = [&] {
    return read_file("/proc/self/maps").find(path) != std::string::npos;
  };
  const Tensor values = arange(100'000);
  save({{"w", values}, {"other", ones({1})}}, path);
  {
    const Tensor written = load(path).at("w");
    EXPECT_TRUE(is_mapped());
    written.add_(1);
    const Tensor untouched = load(path).at("w");
    save({{"w", written}}, path);
    EXPECT_IDENTICAL(load(path).at("w"), values + 1);
    save({}, path);
    EXPECT_IDENTICAL(untouched, values);
  }
  EXPECT_FALSE(is_mapped());
}

TEST(Safetensors, ReadsTensorsAtAnyOffset) {
  const std::vector<double> numbers(10'000, 2.5);
  const std::string data =
      '\7' + std::string(reinterpret_cast<const char*>(numbers.data()), 80'000);
  std::string json = R"({"flag":)" + entry("BOOL", "[]", "[0,1]") + R"(,"w":)" +
                     entry("F64", "[10000]", "[1,80001]") + "}";
  for (int padding = 0; padding < 8; ++padding, json += ' ') {
    const NamedTensors loaded = load_header(json, data);
    EXPECT_IDENTICAL(loaded.at("w"), tensor(numbers, {10'000}));
    EXPECT_IDENTICAL(loaded.at("flag").to(int64), tensor(1));
  }
}

TEST(Safetensors, IsNotMistakenForWhatItsLengthSpells) {
  for (const size_t length : {0x7b, 0x7b20, 0x3c, 0x0280}) {
    EXPECT_TRUE(load_header("{}" + std::string(length - 2, ' ')).empty()) << length;
  }
}

TEST(Safetensors, NamesMissingFilesAndWrongKinds) {
  const TempDir folder;
  EXPECT_FAILS(load(folder / "absent"), IoError, "absent", "No such file");
  EXPECT_FAILS(load(folder.path()), IoError, "folder");
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_FAILS(load(folder / "pipe"), IoError, "not a regular file");
  EXPECT_FAILS(load_bytes(""), IoError, "weights.bin", "empty");
  EXPECT_FAILS(load_bytes("abc"), IoError, "too short");
  EXPECT_FAILS(load_bytes("<!DOCTYPE html>"), IoError, "HTML page");
  EXPECT_FAILS(load_bytes("version https://git-lfs.github.com/spec/v1\n"), IoError, "Git LFS");
  EXPECT_FAILS(load_bytes(little_endian(0x0403'4b50, 8) + "archive"), IoError, "zip archive");
  EXPECT_FAILS(load_bytes("int f() { return 0; }"), IoError,
               "not a safetensors, NumPy or PyTorch file");
  EXPECT_FAILS(load_bytes(little_endian(UINT64_MAX, 8) + "{}"), IoError, "limit of 100000000");
}

TEST(Safetensors, RefusesEveryTruncation) {
  const TempDir folder;
  save({{"w", ones({3})}}, folder / "w");
  const std::string whole = read_file(folder / "w");
  for (size_t length = 9; length < whole.size(); ++length) {
    EXPECT_FAILS(load_bytes(whole.substr(0, length)), IoError, "truncated") << length;
  }
  EXPECT_FAILS(load_bytes(whole + "xy"), IoError, "2 bytes after");
}

TEST(Safetensors, ChecksEveryField) {
  EXPECT_FAILS(load_header("{", "}"), IoError, "not valid JSON");
  EXPECT_FAILS(load_header("{\"\xff\":1}"), IoError, "not valid JSON");
  EXPECT_FAILS(load_header(std::string("{}\0x", 4)), IoError, "not valid JSON at byte 3");
  EXPECT_FAILS(load_header("[]"), IoError, "not a JSON object");
  EXPECT_FAILS(load_header(R"({"__metadata__":{"a":1}})"), IoError, "\"a\"", "not text");
  EXPECT_FAILS(load_entry("3"), IoError, "\"w\" is not a JSON object");
  EXPECT_FAILS(load_entry("{}"), IoError, "no dtype");
  EXPECT_FAILS(load_entry(R"({"dtype":4})"), IoError, "dtype that is not text");
  EXPECT_FAILS(load_entry(R"({"dtype":"U8"})"), IoError, "no shape");
  EXPECT_FAILS(load_entry(R"({"shape":[1],"shape":[2]})"), IoError, "shape twice");
  EXPECT_FAILS(load_entry(R"({"x":)" + std::string(100'000, '[')), IoError, "16 deep");
  EXPECT_FAILS(load_entry(entry("F8_E4M3", "[]", "[0,1]")), IoError, "F8_E4M3");
  for (const char* const shape :
       {"[-1]", "[1.5]", "[[1]]", "1", "[null]", "[9223372036854775808]"}) {
    EXPECT_FAILS(load_entry(entry("U8", shape, "[0,1]")), IoError, "whole numbers") << shape;
  }
  EXPECT_FAILS(load_entry(entry("U8", "[1,1,1,1,1,1,1,1,1,1,1,1,1]", "[0,1]")), IoError,
               "more than 12");
  EXPECT_FAILS(load_entry(entry("U8", "[0,4294967296,4294967296]", "[0,0]")), IoError, "overflows");
  EXPECT_FAILS(load_entry(entry("U8", "[0,4611686018427387904]", "[0,0]")), IoError, "overflows");
  EXPECT_FAILS(load_entry(entry("U8", "[1]", "[1]")), IoError, "two data_offsets");
  EXPECT_FAILS(load_entry(entry("F32", "[2]", "[8,0]")), IoError, "takes 8 bytes");
  EXPECT_FAILS(load_entry(entry("U8", "[1]", "[1,2]"), "ab"), IoError, "gap");
  EXPECT_FAILS(load_entry(entry("U8", "[1000000000000]", "[0,1000000000000]")), IoError,
               "truncated");

  const std::string byte = entry("U8", "[1]", "[0,1]");
  EXPECT_FAILS(load_entry(byte + R"(,"v":)" + byte, "a"), IoError, "\"v\" overlaps");
  EXPECT_FAILS(load_entry(byte + R"(,"w":)" + byte, "a"), IoError, "\"w\" comes twice");
}

}  // namespace
}  // namespace weft
