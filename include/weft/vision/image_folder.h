#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "weft/core/tensor.h"
#include "weft/vision/image.h"

namespace weft::vision {

struct ImageFolderOptions {
  detail::ByName _{};
  /// Applied to each uint8 [C, H, W] image, from several threads at once. It must give them all one
  /// shape, unless they have one already.
  std::function<Tensor(Tensor)> transform{};
  ImageMode mode = ImageMode::rgb;
};

/// A data set of the PNG and JPEG files under `root`, which has a folder for each class. Files are
/// read when a batch asks for them.
class WEFT_API ImageFolder {
 public:
  struct Sample {
    std::string path;
    int64_t label = 0;
  };

  explicit ImageFolder(const std::string& root, ImageFolderOptions options = {});

  /// The folders' names, sorted. A label is a position in these.
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  /// Each file with its class, in the order of the indices.
  [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }

  [[nodiscard]] int64_t size() const { return static_cast<int64_t>(samples_.size()); }
  /// `{images, labels}` at `indices`.
  [[nodiscard]] std::vector<Tensor> get(const Tensor& indices) const;

 private:
  ImageFolderOptions options_;
  std::vector<std::string> classes_;
  std::vector<Sample> samples_;
};

}  // namespace weft::vision
