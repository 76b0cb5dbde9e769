#include "text/byte_pairs.h"

#include <array>
#include <functional>
#include <numeric>
#include <optional>
#include <queue>
#include <string_view>
#include <utility>

namespace examples {
namespace {

constexpr int16_t no_byte = -1;

/// The file spells each byte as a visible character: itself where Latin-1 has one, and otherwise
/// the next from U+0100. This is the byte of each such character.
constexpr auto byte_of_character = [] {
  std::array<int16_t, 0x144> bytes{};
  bytes.fill(no_byte);
  size_t spare = 0x100;
  for (int16_t byte = 0; byte < 0x100; ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    bytes[visible ? byte : spare++] = byte;
  }
  return bytes;
}();

/// Nothing for a token that is spelt some other way, as added ones may be. `spelling` is UTF-8.
std::optional<std::string> bytes_of(std::string_view spelling) {
  std::string bytes;
  for (size_t i = 0; i < spelling.size(); ++i) {
    size_t character = static_cast<unsigned char>(spelling[i]);
    if (character >= 0xE0) return std::nullopt;
    if (character >= 0x80) character = (character & 0x1F) << 6 | (spelling[++i] & 0x3F);
    if (character >= byte_of_character.size() || byte_of_character[character] == no_byte) {
      return std::nullopt;
    }
    bytes += static_cast<char>(byte_of_character[character]);
  }
  return bytes;
}

/// Older files write a merge as "a b", and newer ones as ["a", "b"].
std::pair<std::string, std::string> halves_of(const Json& merge) {
  if (merge.is_list()) {
    const std::vector<Json> halves = merge.items(2);
    return {halves[0].as<std::string>(), halves[1].as<std::string>()};
  }
  const auto both = merge.as<std::string>();
  const size_t space = both.find(' ');
  if (space == std::string::npos) merge.refuse("but should be two tokens");
  return {both.substr(0, space), both.substr(space + 1)};
}

int64_t pair_of(Token left, Token right) { return (left * (last_token + 1)) + right; }

}  // namespace

BytePairs::BytePairs(const Json& model)
    : prefers_whole_words_(model["ignore_merges"].value_or(false)) {
  model["type"].expect<std::string>("BPE");
  model["dropout"].expect(0.0);
  model["byte_fallback"].expect(false);
  model["continuing_subword_prefix"].expect<std::string>("");
  model["end_of_word_suffix"].expect<std::string>("");

  for (const auto& [spelling, token] : model["vocab"].members()) {
    if (auto bytes = bytes_of(spelling)) tokens_[std::move(*bytes)] = token.within(0, last_token);
  }
  if (tokens_.empty()) model["vocab"].refuse("but should map tokens to their numbers");
  for (int byte = 0; byte < 0x100 && model["unk_token"]; ++byte) {
    if (!tokens_.contains({static_cast<char>(byte)})) model["unk_token"].refuse();
  }

  size_t rank = 0;
  for (const Json& merge : model["merges"].items()) read_merge(merge, rank++);
}

void BytePairs::read_merge(const Json& merge, size_t rank) {
  const auto token = [&](const std::string& spelling) {
    const std::optional<std::string> bytes = bytes_of(spelling);
    const auto found = bytes ? tokens_.find(*bytes) : tokens_.end();
    if (found == tokens_.end()) merge.refuse("but the vocabulary lacks " + spelling);
    return found->second;
  };
  const auto [left, right] = halves_of(merge);
  const int64_t pair = pair_of(token(left), token(right));
  merges_[pair] = {rank, token(left + right)};
}

void BytePairs::encode(const std::string& word, Tokens& tokens) const {
  if (prefers_whole_words_ && tokens_.contains(word)) {
    tokens.push_back(tokens_.at(word));
    return;
  }
  Tokens bytes;
  for (const char byte : word) {
    if (const auto found = tokens_.find({byte}); found != tokens_.end()) {
      bytes.push_back(found->second);
    }
  }
  for (const Token token : merged(std::move(bytes))) tokens.push_back(token);
}

// A linked list and a heap, so that a very long word is not quadratic.
Tokens BytePairs::merged(Tokens word) const {
  constexpr Token gone = -1;
  const auto size = static_cast<int64_t>(word.size());
  std::vector<int64_t> previous(size);
  std::vector<int64_t> next(size);
  std::iota(previous.begin(), previous.end(), -1);
  std::iota(next.begin(), next.end(), 1);

  const auto merge_at = [&](int64_t left) -> const Merge* {
    if (left < 0 || word[left] == gone || next[left] == size) return nullptr;
    const auto found = merges_.find(pair_of(word[left], word[next[left]]));
    return found == merges_.end() ? nullptr : &found->second;
  };
  using RankAndPlace = std::pair<size_t, int64_t>;
  std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> queue;
  const auto offer = [&](int64_t left) {
    if (const Merge* const merge = merge_at(left)) queue.emplace(merge->rank, left);
  };

  for (int64_t left = 0; left < size; ++left) offer(left);
  while (!queue.empty()) {
    const auto [rank, left] = queue.top();
    queue.pop();
    const Merge* const merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;  // An earlier merge took a half.
    word[left] = merge->result;
    word[next[left]] = gone;
    next[left] = next[next[left]];
    if (next[left] < size) previous[next[left]] = left;
    offer(previous[left]);
    offer(left);
  }
  std::erase(word, gone);
  return word;
}

}  // namespace examples
