// A file that claims more than it holds is refused as such, and never for want of memory.

#include <filesystem>
#include <string>

#include "data/idx_files.h"
#include "io/pickles.h"
#include "io/samples.h"
#include "io/scarcity.h"

namespace weft::test {
namespace {

using namespace pickles;
using FalseClaim = LittleMemory;

/// More than there is room for.
constexpr uint32_t claim = 240'000'000;
const std::string claim_text = std::to_string(claim);

/// A deflate stream of `start` and some zeros, in enough bytes that it could hold the claim.
std::string packed(const std::string& start, int megabytes) {
  static const std::string megabyte = deflated(std::string(1'000'000, '\0'));
  const std::string empty_block{0, 0, 0, '\xff', '\xff'};
  return deflated(start) + repeated(megabyte, megabytes) + repeated(empty_block, 50'000) +
         deflate_end;
}

/// Past an eighth of the claim, a reader has asked for room for all of it.
constexpr int enough_to_ask = 31;

void load_images(const std::string& bytes) {
  const TempDir folder;
  for (const std::string split : {"train", "t10k"}) {
    folder.write(split + "-images-idx3-ubyte", bytes);
    folder.write(split + "-labels-idx1-ubyte", idx_file({1}, "a"));
  }
  data::load_mnist(folder.path());
}

TEST_F(FalseClaim, InSafetensors) {
  EXPECT_FAILS(load_bytes(little_endian(99'999'999, 8) + "{}"), IoError, "inside its header");
  const std::string json = R"({"__metadata__":{"weft_checkpoint_version":"1"},"w":{"dtype":"U8",)"
                           R"("shape":[)" +
                           claim_text + R"(],"data_offsets":[0,)" + claim_text + "]}}";
  const std::string path = scratch_file(safetensors_file(json, "abc"));
  EXPECT_FAILS(load(path), IoError, "3 of the " + claim_text);
  EXPECT_FAILS(load_checkpoint({}, path), IoError, "3 of the " + claim_text);

  // The longest header that may be, of which all but the start is a hole.
  std::filesystem::resize_file(scratch_file(little_endian(100'000'000, 8) + "{}"), 100'000'008);
  EXPECT_FAILS(load(path), IoError, "not valid JSON");
}

TEST_F(FalseClaim, InALongList) {
  const std::string metadata = "{" + repeated(R"("":"",)", 500'000) + R"("":""}})";
  EXPECT_FAILS(load_bytes(safetensors_file(R"({"__metadata__":)" + metadata)), IoError,
               "limit of 500000");
  EXPECT_FAILS(load_bytes(R"({"metadata":)" + metadata), IoError, "limit of 500000");
}

TEST_F(FalseClaim, InNumPyFiles) {
  const std::string start = npy_file(npy_header("'|u1'", "(" + claim_text + ",)"));
  EXPECT_FAILS(load_tensor(scratch_file(start)), IoError, "truncated");
  EXPECT_FAILS(load_bytes(zip_file({{"w.npy", start}})), IoError, "truncated");
  for (const int held : {0, enough_to_ask}) {
    EXPECT_FAILS(load_bytes(zip_file({{"w.npy", packed(start, held), claim + start.size()}})),
                 IoError, "\"w.npy\"");
  }
}

TEST_F(FalseClaim, InAnArchivesDirectory) {
  const std::string member = zip_file({{"w.npy", "abc"}});
  const size_t directory = member.find("PK\1\2");
  const size_t end = member.find("PK\5\6");
  for (const uint64_t size : {uint64_t{end - directory}, uint64_t{1} << 40}) {
    const std::string bytes = member.substr(0, end) + zip64_end(100'000'000, directory, size, end);
    EXPECT_FAILS(load_bytes(bytes), IoError, "corrupt zip archive: Zip archive inconsistent");
  }
}

TEST_F(FalseClaim, InPyTorchFiles) {
  const ZipMember pickle{"a/data.pkl",
                         program(dict(word("w") + view(0, {claim}, {1}, "ByteStorage")))};
  EXPECT_FAILS(load_bytes(zip_file({pickle, {"a/data/0", "abc"}})), IoError, "reaches past");
  EXPECT_FAILS(load_bytes(zip_file({pickle, {"a/data/0", packed("", enough_to_ask), claim}})),
               IoError, "\"a/data/0\"");
  EXPECT_FAILS(load_bytes(zip_file({{"a/data.pkl", packed("", 13), 100'000'000}})), IoError,
               "\"a/data.pkl\"");
  for (const std::string opcode : {"X", "B", "\x8b", "Nr"}) {
    const std::string lie = program(opcode + little_endian(claim, 4));
    EXPECT_FAILS(load_bytes(zip_file({{"a/data.pkl", lie}})), IoError, "is corrupt");
  }
}

TEST_F(FalseClaim, InIdxFiles) {
  const std::string start = idx_file({1, 1, claim}, "");
  EXPECT_FAILS(load_images(start + "abc"), IoError, "3 of the " + claim_text);
  EXPECT_FAILS(load_images(gzipped(start)), IoError, "bytes of gzip cannot hold");
  EXPECT_FAILS(load_images(gzip_start + packed(start, enough_to_ask)), IoError, "truncated");
}

TEST_F(FalseClaim, IsToldFromATrueOneThatDoesNotFit) {
  const std::string whole = packed(idx_file({1, 1, claim}, ""), (claim / 1'000'000) + 1);
  EXPECT_FAILS(load_images(gzip_start + whole), OutOfMemory, "out of memory");
}

}  // namespace
}  // namespace weft::test
