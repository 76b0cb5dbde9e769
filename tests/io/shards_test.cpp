#include <filesystem>
#include <string>

#include "io/samples.h"
#include "support/source_file.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

/// Two shards that both hold `w`, in a folder beside a third file.
struct Shards : testing::Test {
  Shards() {
    fs::create_directory(root / "model");
    save({{"w", tensor(1)}, {"unlisted", tensor(0)}}, root / "model/one");
    save({{"w", tensor(-1)}, {"b", tensor(2)}}, root / "model/two");
    save({{"w", tensor(3)}}, root / "outside");
  }

  [[nodiscard]] std::string index_of(const std::string& map) const {
    return root.write("model/index", R"({"weight_map": {)" + map + "}}");
  }

  TempDir root;
};

TEST_F(Shards, GiveOnlyWhatTheIndexAsksOfEach) {
  const std::string index = root.write("model/index",
                                       "\xef\xbb\xbf\r\n"
                                       R"({
    "metadata": {"total_size": 16, "by": "é", "more": {"weight_map": {"x": "y"}}},
    "weight_map": {"w": "one", "b": "./two"}})");
  expect_holds(index, {{"w", tensor(1)}, {"b", tensor(2)}});
  EXPECT_EQ(load_metadata(index), (Metadata{{"total_size", "16"}, {"by", "é"}}));
}

TEST_F(Shards, MayBePyTorchFiles) {
  fs::copy_file(source_file("io/from_python.pt"), root / "model/three.bin");
  expect_holds(index_of(R"("model.weight": "three.bin")"), {{"model.weight", ones({1})}});
}

TEST_F(Shards, LoadFromHuggingFacesCacheOfLinks) {
  fs::create_directories(root / "snapshots/main");
  root.write("model/blob", R"({"weight_map": {"w": "model-1.safetensors"}})");
  fs::create_symlink("../../model/blob", root / "snapshots/main/index.json");
  fs::create_symlink("../../model/one", root / "snapshots/main/model-1.safetensors");
  expect_holds(root / "snapshots/main/index.json", {{"w", tensor(1)}});
}

TEST_F(Shards, CannotBeOutsideTheFolder) {
  for (const std::string& name :
       {root / "outside", std::string("../outside"), std::string("./a/../../outside")}) {
    EXPECT_FAILS(load(index_of(R"("w": ")" + name + '"')), IoError, name, "outside its folder");
  }
}

TEST_F(Shards, CannotBeChosenThroughALinkToAnotherFolder) {
  fs::create_directory_symlink("..", root / "model/up");
  EXPECT_FAILS(load(index_of(R"("w": "up/outside")")), IoError, "outside its folder");
  // Its name only begins like the folder's.
  fs::create_directory(root / "model2");
  fs::copy_file(root / "outside", root / "model2/one");
  EXPECT_FAILS(load(index_of(R"("w": "up/model2/one")")), IoError, "outside its folder");

  fs::create_directory(root / "model/parts");
  fs::copy_file(root / "model/one", root / "model/parts/one");
  fs::create_directory_symlink("model", root / "alias");
  static_cast<void>(index_of(R"("w": "parts/one")"));
  expect_holds(root / "alias/index", {{"w", tensor(1)}});
}

TEST_F(Shards, NameWhatIsWrong) {
  EXPECT_FAILS(load(index_of(R"("w": ")" + std::string(1025, 'a') + '"')), IoError, "1024 bytes");
  EXPECT_FAILS(load(index_of(R"("b": "one")")), IoError, "\"b\"", "model/one", "does not hold");
  EXPECT_FAILS(load(index_of(R"("w": "absent")")), IoError, "model/absent", "No such file");
  EXPECT_FAILS(load(index_of(R"("w": "index")")), IoError, "not a safetensors");
  EXPECT_FAILS(load(index_of(R"("w": "one", "w": "two")")), IoError, "\"w\" twice");
  for (const std::string value : {"1", "[]", "{}", R"("")", R"("one\u0000")"}) {
    EXPECT_FAILS(load(index_of(R"("w": )" + value)), IoError, "without a file's name") << value;
  }
  EXPECT_FAILS(load(index_of(",")), IoError, "not valid JSON");
  EXPECT_FAILS(load_bytes(R"({"hidden_size": 8})"), IoError, "weight_map");
  EXPECT_FAILS(load_bytes(R"({"a":)" + std::string(1000, '[')), IoError, "16 deep");
  root.write("model/one", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_FAILS(load(index_of(R"("w": "one")")), IoError, "model/one", "Git LFS");
}

}  // namespace
}  // namespace weft::test
