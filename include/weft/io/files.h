#pragma once

#include <map>
#include <string>

#include "weft/core/named_tensors.h"

namespace weft {

/// Text that a file carries beside its tensors.
using Metadata = std::map<std::string, std::string>;

struct SaveOptions {
  detail::ByName _{};
  /// For safetensors. `format` is "pt" unless it is given here, because Hugging Face's loaders ask
  /// for it.
  Metadata metadata{};
  bool compress = false;  ///< For .npz.
};

/// Writes tensors of any layout and device: for NumPy if `path` ends in .npz, and otherwise as
/// safetensors. An earlier file at `path` is replaced in one step, so it stays whole if the save
/// fails or the process is killed, and tensors that were loaded from it keep their values.
/// A name that ends in .pt or .pth is refused, since `torch.load` could not read the file.
WEFT_API void save(const NamedTensors& tensors, const std::string& path,
                   const SaveOptions& options = {});

/// The same for one tensor, as a .npy file.
// A template only so that it loses ties, as for `save({}, path)`.
template <class = void>
void save(const Tensor& tensor, const std::string& path);
extern template WEFT_API void save(const Tensor&, const std::string&);

struct LoadOptions {
  detail::ByName _{};
  /// Keeps only the names that begin with this, and takes it off them: "model." picks the weights
  /// out of PyTorch's `{"model": ..., "optimizer": ...}`.
  std::string prefix{};
};

/// Reads a safetensors file, an index of shards, a NumPy .npz or a PyTorch state dict onto the CPU,
/// whatever its name. A safetensors file is mapped, and a write to its tensors does not reach it.
[[nodiscard]] WEFT_API NamedTensors load(const std::string& path, const LoadOptions& options = {});

/// Reads a .npy file, or any file that `load` reads and that holds just one tensor.
[[nodiscard]] WEFT_API Tensor load_tensor(const std::string& path);

/// Reads the metadata of a safetensors file or of an index, and no tensor. Other formats have none.
[[nodiscard]] WEFT_API Metadata load_metadata(const std::string& path);

}  // namespace weft
