// An input is a file of images and one of labels in two halves, either of which may be gzipped. One
// without halves is a batch of CIFAR-10.

#include "data/idx_files.h"
#include "fuzzer.h"
#include "io/file_bytes.h"
#include "weft/data/cifar.h"
#include "weft/data/mnist.h"

namespace weft::fuzz {
namespace {

void check(const data::TrainAndTest& sets) {
  require(sets.train.images.size(0) == sets.train.labels.size(0), "each image has a label");
  touch(sets.train.images);
  touch(sets.train.labels);
}

void try_mnist(const std::string& images, const std::string& labels) {
  for (const std::string split : {"mnist/train", "mnist/t10k"}) {
    folder().write(split + "-images-idx3-ubyte", images);
    folder().write(split + "-labels-idx1-ubyte", labels);
  }
  is_refused([] { check(data::load_mnist(folder() / "mnist")); });
}

void try_cifar(const std::string& batch) {
  const std::string first = folder().write("cifar/data_batch_1.bin", batch);
  if (!std::filesystem::exists(folder() / "cifar/test_batch.bin")) {
    for (const std::string name :
         {"data_batch_2", "data_batch_3", "data_batch_4", "data_batch_5", "test_batch"}) {
      std::filesystem::create_symlink(first, folder() / ("cifar/" + name + ".bin"));
    }
  }
  is_refused([] { check(data::load_cifar10(folder() / "cifar")); });
}

}  // namespace

void try_input(const std::string& input) {
  const auto [images, labels] = halves_of(input);
  images == input ? try_cifar(input) : try_mnist(images, labels);
}

std::vector<std::string> seeds() {
  using test::gzipped;
  using test::idx_file;
  const std::string images = idx_file({2, 2, 3}, "abcdefghijkl");
  const std::string labels = idx_file({2}, "\1\2");
  // Enough for the elements to grow as they arrive.
  const std::string large = idx_file({2, 1024, 600}, std::string(size_t{2} * 1024 * 600, 'x'));
  return {images + divider + labels,
          gzipped(images) + divider + gzipped(labels),
          gzipped(images.substr(0, 9)) + gzipped(images.substr(9)) + divider + labels,
          gzipped(large) + divider + labels,
          idx_file({0, 28, 28}, "") + divider + idx_file({0}, ""),
          std::string(3073, '\1')};
}

}  // namespace weft::fuzz
