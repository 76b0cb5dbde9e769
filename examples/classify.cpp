// weft-classify: names what is in pictures, with a published ResNet.

#include <weft/vision.h>
#include <weft/weft.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "common/command_line.h"
#include "common/read_file.h"
#include "pretrained/classifier.h"

namespace {

using namespace examples;
using namespace weft;

struct Flags {
  std::string folder;
  std::vector<std::string> images;
  std::string labels;
};

std::vector<std::string> read_labels(const std::string& path, size_t classes) {
  std::vector<std::string> labels;
  std::istringstream lines(read_file(path));
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    labels.push_back(line);
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.size() != classes) {
    fail(path, " has ", labels.size(), " lines, but the model has ", classes, " classes");
  }
  return labels;
}

void print_top_five(const std::string& path, const Tensor& logits,
                    const std::vector<std::string>& labels) {
  const auto [chances, classes] = topk(softmax(logits, 0), std::min<int64_t>(5, logits.numel()));
  std::cout << path << '\n' << std::fixed << std::setprecision(2);
  for (int64_t i = 0; i < classes.numel(); ++i) {
    std::cout << std::setw(8) << 100 * chances[i].item<double>() << "%  "
              << labels[classes[i].item<int64_t>()] << '\n';
  }
}

void run(const Flags& flags, Device device) {
  Classifier classifier(flags.folder, device);
  std::vector<std::string> labels = classifier.labels();
  if (!flags.labels.empty()) labels = read_labels(flags.labels, labels.size());

  // One bad file does not hold up the rest.
  size_t failures = 0;
  for (const std::string& path : flags.images) {
    try {
      print_top_five(path, classifier.logits(vision::read_image(path)), labels);
    } catch (const std::runtime_error& error) {
      std::cerr << path << ": " << error.what() << '\n';
      ++failures;
    }
  }
  if (failures > 0) fail("could not classify ", failures, " of ", flags.images.size(), " images");
}

}  // namespace

int main(int argc, char** argv) {
  Flags flags;
  CommandLine line("weft-classify", "Prints the five likeliest classes of each image.");
  line.add("MODEL_DIR", flags.folder, "A folder with a timm ResNet's config.json and weights");
  line.add("IMAGE", flags.images, "PNG or JPEG files");
  line.add("--labels", flags.labels, "A file with each class's name on a line");
  return line.run(argc, argv, [&](Device device) { run(flags, device); });
}
