// Each record of a CIFAR-10 file is a label's byte, and then 32 rows of red, of green and of blue.

#include "weft/data/cifar.h"

#include <filesystem>

#include "core/fail.h"
#include "io/file.h"
#include "weft/ops/creation.h"
#include "weft/ops/reduction.h"
#include "weft/ops/shape.h"

namespace weft::data {
namespace {

namespace fs = std::filesystem;

constexpr int64_t classes = 10;
constexpr int64_t side = 32;
constexpr int64_t record_bytes = 1 + (3 * side * side);

Tensor read_records(const fs::path& path) {
  const io::InputFile file(path.string(), "load_cifar10");
  if (file.size() == 0) file.refuse("is empty");
  if (file.size() % record_bytes != 0) {
    file.refuse_if_foreign("a CIFAR-10 batch");
    file.refuse(text("is truncated, or not CIFAR-10: its {} bytes are not whole records of {}",
                     file.size(), record_bytes));
  }
  Tensor records = empty({file.size() / record_bytes, record_bytes}, {.dtype = uint8});
  file.read(0, std::as_writable_bytes(records.span<uint8_t>()));
  if (const int label = amax(records.narrow(1, 0, 1)).item<int>(); label >= classes) {
    file.refuse(text("is corrupt, or not CIFAR-10: it has a label of {}", label));
  }
  return records;
}

LabeledImages read_split(const fs::path& folder, std::initializer_list<const char*> names) {
  std::vector<Tensor> images;
  std::vector<Tensor> labels;
  for (const char* const name : names) {
    const Tensor records = read_records(folder / name);
    labels.push_back(records.narrow(1, 0, 1));
    images.push_back(records.narrow(1, 1, record_bytes - 1));
  }
  return {.images = cat(images).reshape({-1, 3, side, side}),
          .labels = cat(labels).flatten().to(int64)};
}

}  // namespace

TrainAndTest load_cifar10(const std::string& folder) {
  const auto has = [](const fs::path& place, const char* name) {
    std::error_code ignored;
    return fs::exists(place / name, ignored);
  };
  fs::path place = folder;
  if (has(place, "cifar-10-batches-bin")) place /= "cifar-10-batches-bin";
  if (!has(place, "data_batch_1.bin") &&
      (has(place, "data_batch_1") || has(place, "cifar-10-batches-py"))) {
    fail<IoError>(
        "load_cifar10: {} holds the Python version; unpack cifar-10-binary.tar.gz instead", folder);
  }

  const DeviceScope on_cpu(Device::cpu());
  return {.train = read_split(place, {"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin",
                                      "data_batch_4.bin", "data_batch_5.bin"}),
          .test = read_split(place, {"test_batch.bin"})};
}

}  // namespace weft::data
