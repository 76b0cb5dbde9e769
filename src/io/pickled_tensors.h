#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/layout.h"
#include "io/file.h"
#include "io/pickle.h"

namespace weft::io {

/// A tensor as `torch.save` describes it. No number in it is negative.
struct PickledTensor {
  /// The keys and positions that lead to it, joined by dots.
  std::string name;
  std::string_view storage_key;
  Layout layout;
  int64_t offset = 0;
};

/// The tensors in a pickle's dicts, lists and tuples. Other values are left out, but `file` is
/// refused if one of them holds a tensor. Items whose keys lead away from `prefix` are skipped.
[[nodiscard]] std::vector<PickledTensor> find_tensors(const Pickle& pickle, const InputFile& file,
                                                      std::string_view prefix);

}  // namespace weft::io
