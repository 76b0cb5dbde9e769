#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// All that keeps a state dict from being loaded.
struct Misfit {
  std::vector<std::string> missing;
  std::vector<std::string> unexpected;
  std::vector<std::string> misshapen;

  /// Throws one error that lists them all, if there are any: a `ShapeError` if something is
  /// misshapen, or else an `IndexError`. `owner` names what the state is for, and `remedy` says
  /// what to do about shapes.
  void require_none(std::string_view owner, std::string_view remedy = {}) const;
};

}  // namespace weft
