#include "core/misfit.h"

#include "core/fail.h"

namespace weft {
namespace {

/// A line of the error, or nothing if there are no items.
std::string listed(std::string_view heading, const std::vector<std::string>& items) {
  std::string line;
  for (const std::string& item : items) {
    line += line.empty() ? text("\n  {}: {}", heading, item) : text(", {}", item);
  }
  return line;
}

}  // namespace

void Misfit::require_none(std::string_view owner, std::string_view remedy) const {
  if (missing.empty() && unexpected.empty() && misshapen.empty()) return;
  const std::string message = text(
      "load_state_dict: the state does not fit the {}, so nothing was loaded{}{}{}", owner,
      listed("missing", missing), listed("unexpected", unexpected), listed("misshapen", misshapen));
  if (misshapen.empty()) throw IndexError(message);
  throw ShapeError(remedy.empty() ? message : text("{}\n  {}", message, remedy));
}

}  // namespace weft
