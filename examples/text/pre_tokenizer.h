#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/json.h"
#include "text/pattern.h"

namespace examples {

/// Cuts text into words, which no token may span.
class PreTokenizer {
 public:
  /// Takes ByteLevel, alone or at the end of a Sequence of Digits and Split.
  explicit PreTokenizer(const Json& settings);

  [[nodiscard]] std::vector<std::string> words(std::string_view text) const;

 private:
  struct Step {
    std::optional<Pattern> pattern;
    bool adds_leading_space = false;
  };

  std::vector<Step> steps_;
};

}  // namespace examples
