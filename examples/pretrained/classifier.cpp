#include "pretrained/classifier.h"

#include <algorithm>

#include "pretrained/weights.h"

namespace examples {

using namespace weft;

namespace {

/// Resizing comes before cropping, so a thinner image would be blown up to no purpose.
constexpr int64_t most_elongation = 100;

ResNetConfig resnet_config(const Json& config) {
  if (!config["model_args"].members().empty()) config["model_args"].refuse();
  config["global_pool"].expect<std::string>("avg");
  const auto name = config["architecture"].value_or<std::string>("");
  const auto with = [&](BlockKind kind, const std::array<int, 4>& blocks) {
    return ResNetConfig{kind, blocks, config["num_classes"].within(1, 1'000'000)};
  };
  if (name == "resnet18") return with(BlockKind::basic, {2, 2, 2, 2});
  if (name == "resnet34") return with(BlockKind::basic, {3, 4, 6, 3});
  if (name == "resnet50") return with(BlockKind::bottleneck, {3, 4, 6, 3});
  if (name == "resnet101") return with(BlockKind::bottleneck, {3, 4, 23, 3});
  if (name == "resnet152") return with(BlockKind::bottleneck, {3, 8, 36, 3});
  config["architecture"].refuse("but only timm's resnet18, 34, 50, 101 and 152 are supported");
}

ResNet load_resnet(const Json& json, const std::string& folder, Device device) {
  const ResNetConfig config = resnet_config(json);
  return frozen_network<ResNet>(config, load_weights(folder), device);
}

/// timm writes the names as a list or by index, and may add a description of each name.
std::vector<std::string> labels_in(const Json& config) {
  const auto classes = config["num_classes"].as<int64_t>();
  const Json names = config["label_names"];
  const std::vector<Json> listed = names.is_list() ? names.items(classes) : std::vector<Json>();
  std::vector<std::string> labels;
  for (int64_t i = 0; i < classes; ++i) {
    const std::string index = std::to_string(i);
    const std::string name = (listed.empty() ? names[index] : listed[i]).value_or(index);
    labels.push_back(config["label_descriptions"][name].value_or(name));
  }
  return labels;
}

Tensor per_channel(const Json& values, Device device) {
  const std::vector<Json> rgb = values.items(3);
  return tensor({rgb[0].as<double>(), rgb[1].as<double>(), rgb[2].as<double>()}, {.device = device})
      .view({3, 1, 1});
}

}  // namespace

Classifier::Classifier(const std::string& folder, Device device)
    : Classifier(Json::read(folder + "/config.json"), folder, device) {}

Classifier::Classifier(const Json& config, const std::string& folder, Device device)
    : net_(load_resnet(config, folder, device)), labels_(labels_in(config)) {
  const Json settings = config["pretrained_cfg"];
  settings["crop_mode"].expect<std::string>("center");

  const std::vector<Json> size = settings["input_size"].items(3);
  cropped_side_ = size[1].within(1, 4096);
  if (size[2].as<int64_t>() != cropped_side_) settings["input_size"].refuse("which is not square");
  const double share = settings["crop_pct"].value_or(0.875);
  if (share < 0.1 || share > 2) settings["crop_pct"].refuse("but should be from 0.1 to 2");
  resized_side_ = static_cast<int64_t>(static_cast<double>(cropped_side_) / share);

  const auto filter = settings["interpolation"].value_or<std::string>("bicubic");
  if (filter != "bicubic" && filter != "bilinear") settings["interpolation"].refuse();
  interpolation_ =
      filter == "bicubic" ? vision::Interpolation::bicubic : vision::Interpolation::bilinear;
  mean_ = per_channel(settings["mean"], device);
  deviation_ = per_channel(settings["std"], device);
}

Tensor Classifier::logits(const Tensor& image) {
  const int64_t height = image.size(1);
  const int64_t width = image.size(2);
  if (std::max(height, width) > most_elongation * std::min(height, width)) {
    fail("the image is ", width, " by ", height, ", but one side may be at most ", most_elongation,
         " times the other");
  }
  const Tensor resized = vision::resize(image, resized_side_, {.interpolation = interpolation_});
  const Tensor cropped = vision::center_crop(resized, cropped_side_).to(mean_.device());
  return net_(((to_unit_float(cropped) - mean_) / deviation_).unsqueeze(0))[0];
}

}  // namespace examples
