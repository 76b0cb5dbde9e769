#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace examples {

/// A regular expression over Unicode, written as in a tokenizer.json.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  /// Appends each match, and each stretch between matches, in order. `text` must be UTF-8.
  void split(std::string_view text, std::vector<std::string>& pieces) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace examples
