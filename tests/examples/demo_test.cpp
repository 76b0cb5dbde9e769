#include <cstdlib>
#include <filesystem>
#include <string>

#include "data/idx_files.h"
#include "support/expect.h"
#include "support/temp_dir.h"

namespace weft {
namespace {

/// Runs `weft-demo`, which is built beside this program, in a folder of its own.
struct Demo : testing::Test {
  void SetUp() override {
    if (!std::filesystem::exists(program)) GTEST_SKIP() << "weft-demo has not been built";
  }

  /// Twelve classes of images: each lights one row.
  void write_images(uint32_t height, uint32_t width) const {
    constexpr uint32_t count = 120;
    std::string pixels;
    std::string labels;
    for (uint32_t i = 0; i < count; ++i) {
      labels += static_cast<char>(i % 12);
      for (uint32_t row = 0; row < height; ++row)
        pixels.append(width, row == i % 12 ? '\xff' : '\0');
    }
    for (const std::string split : {"train", "t10k"}) {
      folder.write(split + "-images-idx3-ubyte", test::idx_file({count, height, width}, pixels));
      folder.write(split + "-labels-idx1-ubyte", test::idx_file({count}, labels));
    }
  }

  [[nodiscard]] bool succeeds(const std::string& flags) const {
    const std::string command = "cd '" + folder.path() + "' && '" + program + "' --data . " + flags;
    return std::system((command + " >out 2>err").c_str()) == 0;
  }

  void expect_refused_before_training(const std::string& flags, const std::string& cause) const {
    EXPECT_FALSE(succeeds(flags)) << flags;
    const std::string error = test::read_file(folder / "err");
    EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, error);
    EXPECT_EQ(error.find('\n'), error.size() - 1) << error;
    EXPECT_EQ(test::read_file(folder / "out"), "");
  }

  std::string program = std::filesystem::canonical("/proc/self/exe").replace_filename("weft-demo");
  test::TempDir folder;
};

TEST_F(Demo, LearnsOtherSizesAndClassCounts) {
  write_images(20, 17);
  ASSERT_TRUE(succeeds("--epochs 15 --batch-size 16 --device cpu --output net"));
  const std::string out = test::read_file(folder / "out");
  for (const char* const phrase :
       {"epoch 15/15  loss 0.", "images/s", "0:00 left", "  11 |", "accuracy: 100.00%"}) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, phrase, out);
  }
  EXPECT_EQ(out.find_first_of("\r\x1b"), std::string::npos);
  EXPECT_EQ(load(folder / "net").at("fc3.weight").shape(), Shape(12, 84));
}

TEST_F(Demo, RefusesBadInputInOneLine) {
  expect_refused_before_training("", "no train-images-idx3-ubyte");
  write_images(12, 28);
  expect_refused_before_training("", "12 by 28");
  write_images(16, 16);
  expect_refused_before_training("--output absent/net", "absent/net");
  expect_refused_before_training("--output .", "folder");
  expect_refused_before_training("--output net.pt", ".safetensors");
  expect_refused_before_training("--epochs 0", "--epochs");
  expect_refused_before_training("--device abacus", "abacus");
  expect_refused_before_training("--device meta", "meta");
  expect_refused_before_training("--speed 11", "--speed");
}

}  // namespace
}  // namespace weft
