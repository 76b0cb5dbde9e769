#include "weft/vision.h"

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "io/samples.h"
#include "io/scarcity.h"
#include "support/source_file.h"

namespace weft::test {
namespace {

using vision::ImageMode;
using vision::Interpolation;

NamedTensors from_pillow(const std::string& prefix) {
  return load(source_file("vision/from_pillow.safetensors"), {.prefix = prefix});
}

std::string image_file(const std::string& name) {
  const std::vector<uint8_t> bytes = from_pillow("file/").at(name).to_vector<uint8_t>();
  return {bytes.begin(), bytes.end()};
}

Tensor decode(const std::string& bytes, ImageMode mode = ImageMode::rgb) {
  return vision::decode_image(std::as_bytes(std::span(bytes)), {.mode = mode});
}

TEST(ReadImage, GivesPillowsPixels) {
  const TempDir folder;
  const NamedTensors expected = from_pillow("");
  ASSERT_EQ(from_pillow("file/").size(), 16U);
  for (const auto& [name, unused] : from_pillow("file/")) {
    const std::string bytes = image_file(name);
    const Tensor rgba = expected.at("rgba/" + name);
    EXPECT_IDENTICAL(vision::read_image(folder.write("image", bytes)), rgba.narrow(0, 0, 3))
        << name;
    EXPECT_IDENTICAL(decode(bytes, ImageMode::rgba), rgba) << name;
    EXPECT_IDENTICAL(decode(bytes, ImageMode::gray), expected.at("gray/" + name)) << name;
  }
}

TEST(ReadImage, KeepsTheFilesChannelsIfAsked) {
  for (const auto& [name, channels] :
       std::map<std::string, std::vector<int64_t>>{{"L.jpg", {0}},
                                                   {"LA.png", {0, 3}},
                                                   {"palette.png", {0, 1, 2}},
                                                   {"CMYK.jpg", {0, 1, 2}},
                                                   {"palette_alpha.png", {0, 1, 2, 3}}}) {
    EXPECT_IDENTICAL(decode(image_file(name), ImageMode::unchanged),
                     from_pillow("rgba/").at(name)[tensor(channels, {channels.size()})])
        << name;
  }
  const std::string bytes = image_file("L.png");
  const DeviceScope elsewhere(Device::meta());
  EXPECT_TRUE(decode(bytes).device().is_cpu());
}

TEST(ReadImage, NeverMakesUpMissingPixels) {
  for (const char* const name : {"RGB.png", "RGB.jpg", "progressive.jpg", "full_chroma.jpg"}) {
    const std::string whole = image_file(name);
    const Tensor expected = decode(whole);
    EXPECT_IDENTICAL(decode(whole + "trailing bytes"), expected);
    for (size_t length = 4; length < whole.size(); ++length) {
      try {
        EXPECT_IDENTICAL(decode(whole.substr(0, length)), expected) << name << length;
      } catch (const IoError& error) {
        EXPECT_PRED_FORMAT2(testing::IsSubstring, "truncated", error.what()) << name << length;
      }
    }
  }
  const std::string whole = image_file("RGB.jpg");
  EXPECT_IDENTICAL(decode(whole.substr(0, whole.size() - 2)), decode(whole));
}

TEST(ReadImage, ReadsOrRefusesEveryMutation) {
  for (const char* const name : {"palette_alpha.png", "progressive.jpg"}) {
    EXPECT_GT(
        count_refused_mutations(image_file(name), [](const std::string& bytes) { decode(bytes); }),
        100);
  }
}

/// With another size in its header, and `marker` for its kind of coding.
std::string jpeg_of_side(int side, char marker = '\xc0') {
  std::string bytes = image_file("RGB.jpg");
  const size_t frame = bytes.find("\xff\xc0");
  bytes[frame + 1] = marker;
  return bytes.replace(frame + 5, 4, big_endian(side, 2) + big_endian(side, 2));
}

/// With one bit for each pixel, which is a byte for each of three colours when decoded.
std::string palette_png(int height, int width, const std::string& stream) {
  const auto chunk = [](const std::string& type, const std::string& data) {
    return big_endian(data.size(), 4) + type + data + big_endian(crc_of(type + data), 4);
  };
  return "\x89PNG\r\n\x1a\n" +
         chunk("IHDR", big_endian(width, 4) + big_endian(height, 4) + std::string{1, 3, 0, 0, 0}) +
         chunk("PLTE", "abcdef") + chunk("IDAT", "\x78\x9c" + stream) + chunk("IEND", "");
}

TEST(ReadImage, RefusesAHeaderThatClaimsTooMuch) {
  EXPECT_FAILS(decode(jpeg_of_side(10'000)), IoError, "cannot hold 10000 by 10000");
  EXPECT_FAILS(decode(jpeg_of_side(10'000, '\xc9')), IoError, "cannot hold 10000 by 10000");
  EXPECT_FAILS(decode(jpeg_of_side(60'000)), IoError, "60000 by 60000", "limit of 268435456");
  EXPECT_FAILS(decode(palette_png(10'000, 10'000, "")), IoError, "cannot hold 10000 by 10000");
  EXPECT_FAILS(decode(palette_png(1, 1 << 28, std::string(40'000, 0))), IoError, "1000000 a side");
}

using ReadImageInLittleMemory = LittleMemory;

// Each is padded to a size that could hold its 768 MB.
TEST_F(ReadImageInLittleMemory, RefusesAFalseClaim) {
  const std::string padding(600'000, '\0');
  const std::string rows = deflated(std::string(100'000, '\0')) + deflate_end;
  EXPECT_FAILS(decode(palette_png(16'000, 16'000, rows) + padding), IoError, "corrupt");
  EXPECT_FAILS(decode(jpeg_of_side(16'000) + padding), IoError, "cannot be decoded");

  std::string progressive = image_file("progressive.jpg");
  progressive.replace(progressive.find("\xff\xc2") + 5, 4, big_endian(0x3e80'3e80, 4));
  EXPECT_FAILS(decode(progressive + padding), IoError, "cannot be decoded");
}

TEST(ReadImage, NamesOtherFiles) {
  const TempDir folder;
  const auto read = [&](const std::string& bytes) {
    vision::read_image(folder.write("a.jpg", bytes));
  };
  EXPECT_FAILS(vision::read_image(folder / "absent"), IoError, "read_image", "absent", "No such");
  EXPECT_FAILS(read(""), IoError, "a.jpg", "empty");
  EXPECT_FAILS(read("RIFF1234WEBP"), IoError, "a.jpg", "WebP");
  EXPECT_FAILS(read("<!DOCTYPE html>"), IoError, "HTML page");
  EXPECT_FAILS(read("x"), IoError, "not a PNG or JPEG");
}

TEST(Resize, GivesPillowsPixels) {
  const Tensor image = from_pillow("").at("original");
  ASSERT_EQ(from_pillow("bytes/").size(), 12U);
  for (const auto& [name, expected] : from_pillow("bytes/")) {
    const Size2d size(expected.size(1), expected.size(2));
    const vision::ResizeOptions options{.interpolation = name.starts_with("bicubic")
                                                             ? Interpolation::bicubic
                                                             : Interpolation::bilinear};
    EXPECT_IDENTICAL(vision::resize(image, size, options), expected) << name;
    EXPECT_IDENTICAL(vision::resize(image.to(Device::cuda()), size, options), expected) << name;
    EXPECT_IDENTICAL(vision::resize(image.expand({2, -1, -1, -1}), size, options)[1], expected);
    EXPECT_CLOSE(vision::resize(image[0].to(float32), size, options),
                 from_pillow("floats/").at(name), Tolerance{.absolute = 1e-4})
        << name;
  }
}

TEST(Resize, KeepsProportionsAsTorchvisionDoes) {
  const auto resized = [](const Shape& shape, int64_t side) {
    return vision::resize(empty(shape, {.dtype = uint8, .device = Device::meta()}), side).shape();
  };
  EXPECT_EQ(resized({3, 375, 500}, 235), Shape(3, 235, 313));
  EXPECT_EQ(resized({500, 333}, 256), Shape(384, 256));
  EXPECT_FAILS(resized({5}, 2), ShapeError, "[5]");
  EXPECT_FAILS(resized({0, 5}, 2), ShapeError, "[0, 5]");
  EXPECT_FAILS(resized({5, 5}, 0), ShapeError, "0 by 0");
  EXPECT_FAILS(vision::resize(arange(4).view({2, 2}), 1), DTypeError, "int64");
}

TEST(CenterCrop, RoundsAndPadsAsTorchvisionDoes) {
  // Python's round() of 0.5, 1, 1.5, 2 and 2.5.
  for (int64_t side = 3; const int start : {0, 1, 2, 2, 2}) {
    const Tensor row = arange(side++).unsqueeze(0);
    EXPECT_IDENTICAL(vision::center_crop(row, {1, 2}), tensor({{start, start + 1}}));
  }
  EXPECT_IDENTICAL(vision::center_crop(tensor({{1}, {2}, {3}}), {1, 4}), tensor({{0, 2, 0, 0}}));
}

TEST(ImageFolder, FindsImagesAmongStrayFiles) {
  const TempDir root;
  const std::vector<std::string> paths{"Zebra/z.PNG", "cat/b.JpEg", "cat/a/deep.png", "émeu/e.jpg"};
  const std::vector<std::string> kinds{"palette.png", "L.jpg", "RGBA.png", "RGB.png"};
  for (size_t i = 0; i < paths.size(); ++i) root.write(paths[i], image_file(kinds[i]));
  for (const char* const stray : {"loose.png", "cat/._b.jpeg", "cat/Thumbs.db", "dog/notes.txt",
                                  ".ipynb_checkpoints/x.png", "__MACOSX/cat/._b.jpeg"}) {
    root.write(stray, "not an image");
  }
  std::filesystem::create_directory_symlink("..", root / "cat/a/loop");

  const vision::ImageFolder set(
      root.path(), {.transform = [](Tensor image) { return vision::center_crop(image, 5); }});
  EXPECT_EQ(set.classes(), (std::vector<std::string>{"Zebra", "cat", "dog", "émeu"}));
  ASSERT_EQ(set.size(), 4);
  const std::vector<Tensor> batch = *data::Loader(set, 4, {.prefetch = 1}).begin();
  EXPECT_IDENTICAL(batch[1], tensor({0, 1, 1, 3}));
  for (size_t i = 0; i < paths.size(); ++i) {
    EXPECT_EQ(set.samples()[i].path, root / paths[i]);
    EXPECT_IDENTICAL(batch[0][i],
                     from_pillow("rgba/").at(kinds[i])[{Slice(0, 3), Slice(2, 7), Slice(3, 8)}]);
  }
}

TEST(ImageFolder, NamesWhatIsWrong) {
  const TempDir root;
  EXPECT_FAILS(vision::ImageFolder(root / "absent"), IoError, "absent", "No such file");
  root.write("flat.png", image_file("L.png"));
  EXPECT_FAILS(vision::ImageFolder(root.path()), IoError, "ROOT/CLASS/IMAGE");
  root.write("cat/broken.png", "");
  const vision::ImageFolder set(root.path());
  EXPECT_FAILS(set.get(tensor({0})), IoError, "cat/broken.png", "empty");
  EXPECT_FAILS(set.get(tensor({1})), IndexError, "index 1");
}

}  // namespace
}  // namespace weft::test
