// Chooses a format: by a file's content to load it, and by its name to save it.

#include "weft/io/files.h"

#include <map>

#include "core/fail.h"
#include "io/diagnose.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/paths.h"
#include "io/pytorch.h"
#include "io/quote.h"
#include "io/safetensors.h"
#include "io/shard_index.h"

namespace weft {
namespace {

using io::InputFile;
using io::quoted_name;

enum class Format : uint8_t { safetensors, shard_index, npy, zip };

/// A file of no known format counts as safetensors, whose reader says what it is instead.
Format format_of(const InputFile& file) {
  const std::string start = file.start(io::telltale_bytes);
  // The low bytes of a safetensors header's length can spell any other format's mark.
  if (start.size() > 8 && start.substr(4, 4) == std::string(4, '\0') && start[8] == '{') {
    return Format::safetensors;
  }
  if (start.starts_with(io::npy_magic)) return Format::npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return Format::zip;
  const bool is_text = start.find('\0') == std::string::npos;
  return is_text && io::first_mark(start) == '{' ? Format::shard_index : Format::safetensors;
}

/// A tensor that has no name in its file is named "". Those outside `prefix` may be left out.
NamedTensors read_tensors(const InputFile& file, Format format, std::string_view prefix) {
  if (format == Format::npy) return {{"", io::read_npy(file)}};
  if (format != Format::zip) return io::read_safetensors(file);
  const io::ZipReader archive(file);
  return io::is_pytorch(archive) ? io::read_pytorch(archive, prefix) : io::read_npz(archive);
}

NamedTensors read_shards(const InputFile& index, std::string_view prefix) {
  std::map<std::string, NamedTensors> shards;
  NamedTensors tensors;
  const io::ShardIndex listed = io::read_shard_index(index);
  for (const auto& [name, number] : listed.places) {
    if (!name.starts_with(prefix)) continue;
    const std::string& path = listed.paths[number];
    if (!shards.contains(path)) {
      const InputFile shard(path, index.op());
      shards.emplace(path, read_tensors(shard, format_of(shard), prefix));
    }
    if (!shards[path].contains(name)) {
      index.refuse(text("puts {} in {}, which does not hold it", quoted_name(name), path));
    }
    tensors.set(name, shards[path].at(name));
  }
  return tensors;
}

NamedTensors read_any(const InputFile& file, Format format, std::string_view prefix = {}) {
  const DeviceScope on_cpu(Device::cpu());
  return format == Format::shard_index ? read_shards(file, prefix)
                                       : read_tensors(file, format, prefix);
}

NamedTensors under_prefix(const NamedTensors& tensors, const std::string& prefix,
                          const InputFile& file) {
  NamedTensors chosen;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) chosen.set(name.substr(prefix.size()), tensor);
  }
  if (chosen.empty()) {
    file.refuse(
        text("has no name that begins with {}{}", quoted_name(prefix),
             tensors.empty() ? "" : "; its first is " + quoted_name(tensors.begin()->first)));
  }
  return chosen;
}

void require_values(const std::string& subject, const Tensor& tensor) {
  if (!tensor.defined()) fail<Error>("save: {} is an undefined tensor", subject);
  if (tensor.device().is_meta()) {
    fail<DeviceError>("save: {} is on the meta device, so it has no values", subject);
  }
}

/// Refuses the names that would promise a file for `torch.load`.
std::string extension_to_save(const std::string& path, std::string_view instead) {
  std::string extension = io::lowercase_extension(path);
  if (extension == ".pt" || extension == ".pth") {
    fail<IoError>(
        "save: {} names PyTorch's own format, which Weft reads but does not write; use {}", path,
        instead);
  }
  return extension;
}

}  // namespace

NamedTensors load(const std::string& path, const LoadOptions& options) {
  const InputFile file(path, "load");
  const Format format = format_of(file);
  if (format == Format::npy) file.refuse("is a .npy file of one array; read it with load_tensor");
  const NamedTensors tensors = read_any(file, format, options.prefix);
  if (format == Format::zip && tensors.size() == 1 && tensors.contains("")) {
    file.refuse("holds one tensor without a name; read it with load_tensor");
  }
  return options.prefix.empty() ? tensors : under_prefix(tensors, options.prefix, file);
}

Tensor load_tensor(const std::string& path) {
  const InputFile file(path, "load_tensor");
  const NamedTensors tensors = read_any(file, format_of(file));
  if (tensors.size() != 1) file.refuse(text("holds {} tensors; read it with load", tensors.size()));
  return tensors.begin()->second;
}

Metadata load_metadata(const std::string& path) {
  const InputFile file(path, "load_metadata");
  const Format format = format_of(file);
  if (format == Format::shard_index) return io::read_shard_index(file).metadata;
  return format == Format::safetensors ? io::read_safetensors_metadata(file) : Metadata();
}

void save(const NamedTensors& tensors, const std::string& path, const SaveOptions& options) {
  for (const auto& [name, tensor] : tensors) require_values(quoted_name(name), tensor);
  const std::string extension = extension_to_save(path, ".safetensors");
  if (extension == ".npy") {
    fail<IoError>("save: {} can hold one tensor and no names; give the tensor itself, or use .npz",
                  path);
  }
  if (extension == ".npz") {
    if (!options.metadata.empty())
      fail<IoError>("save: {} cannot hold metadata; use .safetensors", path);
    io::write_npz(tensors, path, options.compress);
  } else {
    if (options.compress) fail<IoError>("save: {} cannot be compressed; use .npz", path);
    io::write_safetensors(tensors, path, options.metadata);
  }
}

template <class>
void save(const Tensor& tensor, const std::string& path) {
  require_values("the tensor", tensor);
  const std::string extension = extension_to_save(path, ".npy");
  if (extension == ".npz" || extension == ".safetensors") {
    fail<IoError>(
        "save: {} needs a name for the tensor; give {{{{\"name\", tensor}}}}, or use .npy", path);
  }
  io::write_npy(tensor, path);
}
template void save(const Tensor&, const std::string&);

}  // namespace weft
