#pragma once

#include <array>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/json.h"
#include "text/byte_pairs.h"
#include "text/pre_tokenizer.h"
#include "text/tokens.h"

namespace examples {

/// A byte-level BPE tokenizer, as GPT-2, SmolLM and Llama 3 have.
class Tokenizer {
 public:
  /// Takes a tokenizer.json. A setting that it cannot honour is refused by name.
  explicit Tokenizer(const Json& file);

  /// Includes any tokens that the file puts around every text. Throws unless `text` is UTF-8.
  [[nodiscard]] Tokens encode(std::string_view text) const;

  /// The bytes need not be whole characters. A number that is no token has none.
  [[nodiscard]] std::string_view bytes_of(Token token) const;

 private:
  /// Text that is always one token, such as "<|endoftext|>".
  struct AddedToken {
    std::string text;
    Token token;
  };

  void read_added_token(const Json& added);
  void read_post_processor(const Json& processor);
  void encode(std::string_view text, size_t round, Tokens& tokens) const;

  PreTokenizer pre_tokenizer_;
  BytePairs byte_pairs_;
  /// Those that are not marked "normalized" are looked for in a round before the others.
  std::array<std::vector<AddedToken>, 2> added_;
  Tokens before_, after_;
  /// A map, since a file may number its tokens with gaps of any size.
  std::unordered_map<Token, std::string> bytes_;
};

}  // namespace examples
