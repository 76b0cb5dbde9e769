#include "weft/vision/image_folder.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/fail.h"
#include "io/paths.h"
#include "weft/data/dataset.h"
#include "weft/ops/creation.h"

namespace weft::vision {
namespace {

namespace fs = std::filesystem;

bool has_image_extension(const fs::path& file) {
  const std::string extension = io::lowercase_extension(file);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

struct Listing {
  explicit Listing(const fs::path& folder) {
    std::error_code error;
    const std::vector<fs::directory_entry> entries = io::visible_entries(folder, error);
    if (error) {
      fail<IoError>("ImageFolder: cannot open the folder {}: {}", folder.string(), error.message());
    }
    for (const fs::directory_entry& entry : entries) {
      if (!entry.is_directory(error)) {
        if (has_image_extension(entry.path())) images.push_back(entry.path());
      } else if (entry.path().filename() != "__MACOSX") {
        folders.push_back(entry.path());
      }
    }
  }

  std::vector<fs::path> images;
  std::vector<fs::path> folders;
};

/// `trail` ends with the folder to search, after those that hold it.
void add_images(std::vector<fs::path>& trail, int64_t label,
                std::vector<ImageFolder::Sample>& samples) {
  const Listing listing(trail.back());
  for (const fs::path& image : listing.images) samples.push_back({image.string(), label});
  for (const fs::path& folder : listing.folders) {
    const bool links_back = std::ranges::any_of(trail, [&](const fs::path& outer) {
      std::error_code ignored;
      return fs::equivalent(outer, folder, ignored);
    });
    if (links_back) continue;
    trail.push_back(folder);
    add_images(trail, label, samples);
    trail.pop_back();
  }
}

}  // namespace

ImageFolder::ImageFolder(const std::string& root, ImageFolderOptions options)
    : options_(std::move(options)) {
  for (const fs::path& folder : Listing(root).folders) {
    std::vector<fs::path> trail{root, folder};
    add_images(trail, std::ssize(classes_), samples_);
    classes_.push_back(folder.filename().string());
  }
  if (samples_.empty()) {
    fail<IoError>(
        "ImageFolder: no folder in {} holds a .png, .jpg or .jpeg file; lay them out as "
        "ROOT/CLASS/IMAGE",
        root);
  }
}

std::vector<Tensor> ImageFolder::get(const Tensor& indices) const {
  return data::collate(indices, [&](int64_t index) -> std::vector<Tensor> {
    if (index < 0 || index >= size()) {
      fail<IndexError>("ImageFolder: index {} is outside its {} images", index, size());
    }
    Tensor image = read_image(samples_[index].path, {.mode = options_.mode});
    return {options_.transform ? options_.transform(std::move(image)) : image,
            tensor(samples_[index].label, {.device = Device::cpu()})};
  });
}

}  // namespace weft::vision
