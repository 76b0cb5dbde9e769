#include "weft/data/mnist.h"

#include "core/fail.h"
#include "data/idx.h"
#include "data/mnist_folder.h"

namespace weft::data {
namespace {

struct SplitFiles {
  SplitFiles(const std::string& folder, const std::string& split)
      : images(find_mnist_file(folder, split + "-images-idx3-ubyte")),
        labels(find_mnist_file(folder, split + "-labels-idx1-ubyte")) {}

  std::string images;
  std::string labels;
};

LabeledImages read_split(const SplitFiles& files) {
  const Tensor labels = read_idx_labels(files.labels);
  const Tensor images = read_idx_images(files.images);
  if (images.size(0) != labels.size(0)) {
    fail<IoError>("load_mnist: {} holds {} images, but {} holds {} labels", files.images,
                  images.size(0), files.labels, labels.size(0));
  }
  return {.images = images.unsqueeze(1), .labels = labels.to(int64)};
}

}  // namespace

TrainAndTest load_mnist(const std::string& folder) {
  const SplitFiles train_files(folder, "train");
  const SplitFiles test_files(folder, "t10k");
  TrainAndTest sets{.train = read_split(train_files), .test = read_split(test_files)};

  const Shape train = sets.train.images.shape();
  const Shape test = sets.test.images.shape();
  if (train[2] != test[2] || train[3] != test[3]) {
    fail<IoError>("load_mnist: the images of {} are {} by {}, but those of {} are {} by {}",
                  train_files.images, train[2], train[3], test_files.images, test[2], test[3]);
  }
  return sets;
}

}  // namespace weft::data
