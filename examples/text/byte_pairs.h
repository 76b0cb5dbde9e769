#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "common/json.h"
#include "text/tokens.h"

namespace examples {

/// Byte-pair encoding: a word starts as one token a byte, and neighbours merge in a learnt order.
class BytePairs {
 public:
  /// Takes the "model" of a tokenizer.json.
  explicit BytePairs(const Json& model);

  /// Appends the tokens of `word`. Like the `tokenizers` library, it drops a byte that has none.
  void encode(const std::string& word, Tokens& tokens) const;

  /// Each token, by its bytes.
  [[nodiscard]] const std::unordered_map<std::string, Token>& vocabulary() const { return tokens_; }

 private:
  struct Merge {
    size_t rank;
    Token result;
  };

  void read_merge(const Json& merge, size_t rank);
  [[nodiscard]] Tokens merged(Tokens word) const;

  std::unordered_map<std::string, Token> tokens_;
  std::unordered_map<int64_t, Merge> merges_;
  bool prefers_whole_words_;
};

}  // namespace examples
