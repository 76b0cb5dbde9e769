#include "networks/resnet.h"
#include "program.h"

namespace examples {
namespace {

using namespace weft;
using namespace weft::test;

int64_t count_parameters(const nn::Module& module) {
  int64_t count = 0;
  for (const Tensor& parameter : module.parameters()) count += parameter.numel();
  return count;
}

// The figures are timm's.
TEST(ResNet, HasThePublishedShapes) {
  const DeviceScope scope(Device::meta());
  EXPECT_EQ(count_parameters(ResNet()), 11'689'512);
  ResNet net({BlockKind::bottleneck, {3, 4, 6, 3}});
  EXPECT_EQ(count_parameters(net), 25'557'032);
  EXPECT_EQ(net.state_dict().at("layer4.0.downsample.0.weight").shape(), Shape(2048, 1024, 1, 1));
  EXPECT_EQ(net(empty({2, 3, 224, 224})).shape(), Shape(2, 1000));
}

struct Classify : Program {
  /// All weights are zero but the last bias, so the classes' chances are known.
  Classify() : Program("weft-classify") {
    NamedTensors weights;
    for (const auto& [key, value] : shapes()) {
      weights.set(key, zeros(value.shape(), {.dtype = float16}));
    }
    weights.set("fc.bias", log(tensor({4.0, 50.0, 1.0, 25.0, 12.0, 8.0})));
    save(weights, folder / "model.safetensors");
    folder.write("config.json", config);
    std::filesystem::copy(tiny("image.png"), folder.path());
  }

  static NamedTensors shapes() {
    const DeviceScope scope(Device::meta());
    return ResNet({.classes = 6}).state_dict();
  }

  const std::string config = R"({"architecture": "resnet18", "num_classes": 6, "pretrained_cfg": {
      "input_size": [3, 32, 32], "crop_mode": "center", "mean": [0, 0, 0], "std": [1, 1, 1]}})";
};

TEST_F(Classify, PrintsTheTopFiveByIndexOrByName) {
  EXPECT_EQ(output_of(". image.png"),
            "image.png\n   50.00%  1\n   25.00%  3\n   12.00%  4\n    8.00%  5\n    4.00%  0\n");
  expect_same_on_another_device(". image.png");

  folder.write("config.json", edited(config, "{", R"({"label_descriptions": {"b": "bobbin"},
      "label_names": ["a", "b", "c", "d", "e", "f"],)"));
  EXPECT_CONTAINS(output_of(". image.png"), "50.00%  bobbin\n   25.00%  d\n");

  folder.write("names", "warp\r\nweft thread\r\nloom\r\nreed\r\nheddle\r\nshuttle\r\n\r\n");
  EXPECT_CONTAINS(output_of(". image.png --labels names"),
                  "50.00%  weft thread\n   25.00%  reed\n");
}

TEST_F(Classify, GoesOnPastABadImage) {
  EXPECT_EQ(run(". absent.png config.json image.png"), 1);
  EXPECT_CONTAINS(out, "image.png\n   50.00%");
  EXPECT_CONTAINS(err, "absent.png");
  EXPECT_CONTAINS(err, "2 of 3 images");
}

TEST_F(Classify, RefusesBadInput) {
  expect_refused(".", "IMAGE");
  expect_refused(". image.png --labels config.json", "2 lines, but the model has 6 classes");
  folder.write("config.json", edited(config, "center", "squash"));
  expect_refused(". image.png", R"(pretrained_cfg.crop_mode is "squash")");
  folder.write("config.json", edited(config, "resnet18", "vit_base"));
  expect_refused(". image.png", R"(architecture is "vit_base")");
}

}  // namespace
}  // namespace examples
