#include "io/pytorch.h"

#include <algorithm>
#include <map>
#include <optional>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "io/limits.h"
#include "io/pickled_tensors.h"
#include "io/quote.h"
#include "weft/ops/creation.h"

namespace weft::io {
namespace {

/// With its closing slash.
std::optional<std::string> pickle_folder(const ZipReader& archive) {
  for (const std::string& name : archive.names()) {
    const size_t length = name.find('/') + 1;
    if (name.substr(length) == "data.pkl") return name.substr(0, length);
  }
  return std::nullopt;
}

std::string read_whole(const ZipReader& archive, const std::string& name) {
  ZipReader::Member member(archive, name);
  if (member.left() > max_header_bytes) {
    member.refuse(text("is past the limit of {} bytes", max_header_bytes));
  }
  return member.read_text(member.left());
}

/// Whether every element lies among the first `available`.
bool fits(const PickledTensor& pickled, int64_t available) {
  const Layout& layout = pickled.layout;
  int64_t room = available - pickled.offset - 1;
  for (int d = 0; d < layout.rank() && room >= 0; ++d) {
    if (layout.shape[d] == 1) continue;
    if (layout.strides[d] > room / (layout.shape[d] - 1)) return false;
    room -= layout.strides[d] * (layout.shape[d] - 1);
  }
  return room >= 0;
}

class Storages {
 public:
  Storages(const ZipReader& archive, const std::string& folder)
      : archive_(&archive), folder_(folder + "data/") {
    const std::string note = folder + "byteorder";
    if (archive.contains(note) && read_whole(archive, note) == "big") order_ = std::endian::big;
  }

  Tensor rebuild(const PickledTensor& pickled) {
    const auto refuse = [&](std::string_view cause) {
      archive_->file().refuse(text("is corrupt: {} {}", quoted_name(pickled.name), cause));
    };
    Layout layout = pickled.layout;
    const std::optional<int64_t> bytes = count_bytes(layout.shape, layout.dtype);
    if (!bytes) refuse("has a shape that overflows");
    if (*bytes == 0) return empty(layout.shape, {.dtype = layout.dtype});

    const Tensor storage = elements_of(pickled.storage_key, layout.dtype);
    if (storage.dtype() != layout.dtype) refuse("shares its storage with another dtype");
    if (!fits(pickled, storage.numel())) refuse("reaches past the end of its storage");
    // The stride of a dimension of size 1 is not bounded by that, and could overflow later.
    for (int64_t& stride : layout.strides) stride = std::min(stride, storage.numel());

    Tensor tensor = unplaced_tensor(layout, Device::cpu());
    impl(tensor).place(impl(storage).storage, pickled.offset);
    return tensor;
  }

 private:
  Tensor elements_of(std::string_view key, DType dtype) {
    Tensor& elements = read_[key];
    if (!elements.defined()) {
      ZipReader::Member member(*archive_, folder_ + std::string(key));
      elements = member.read_elements(dtype, member.left() / element_size(dtype), order_);
    }
    return elements;
  }

  const ZipReader* archive_;
  std::string folder_;
  std::endian order_ = std::endian::little;
  std::map<std::string_view, Tensor> read_;
};

}  // namespace

bool is_pytorch(const ZipReader& archive) { return pickle_folder(archive).has_value(); }

NamedTensors read_pytorch(const ZipReader& archive, std::string_view prefix) {
  const InputFile& file = archive.file();
  const std::string folder = *pickle_folder(archive);
  if (archive.contains(folder + "constants.pkl")) {
    file.refuse(
        "is a TorchScript archive, which is a program; save its weights with "
        "torch.save(torch.jit.load(path).state_dict(), ...)");
  }
  const std::string program = read_whole(archive, folder + "data.pkl");
  const std::vector<PickledTensor> described =
      find_tensors(read_pickle(program, file), file, prefix);

  Storages storages(archive, folder);
  NamedTensors tensors;
  for (const PickledTensor& pickled : described) {
    if (tensors.contains(pickled.name)) {
      file.refuse(text("has two tensors whose keys join into {}", quoted_name(pickled.name)));
    }
    tensors.set(pickled.name, storages.rebuild(pickled));
  }
  return tensors;
}

}  // namespace weft::io
