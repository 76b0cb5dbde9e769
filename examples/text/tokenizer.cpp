#include "text/tokenizer.h"

#include <algorithm>
#include <utility>

#include "common/message.h"
#include "text/utf8.h"

namespace examples {
namespace {

/// A template can name one long list many times. Published ones add a token or two.
constexpr size_t max_tokens_around = 1024;

}  // namespace

Tokenizer::Tokenizer(const Json& file)
    : pre_tokenizer_(file["pre_tokenizer"]), byte_pairs_(file["model"]) {
  // A Sequence of none changes nothing.
  if (const Json normalizer = file["normalizer"]; normalizer) {
    if (!normalizer["normalizers"] || !normalizer["normalizers"].items().empty()) {
      normalizer.refuse();
    }
  }
  file["decoder"]["type"].expect<std::string>("ByteLevel");
  if (file["post_processor"]) read_post_processor(file["post_processor"]);

  for (const auto& [bytes, token] : byte_pairs_.vocabulary()) bytes_[token] = bytes;
  for (const Json& added : file["added_tokens"].items()) read_added_token(added);
  for (auto& round : added_) {
    std::sort(round.begin(), round.end(),
              [](const auto& a, const auto& b) { return a.text.size() > b.text.size(); });
  }
}

void Tokenizer::read_added_token(const Json& added) {
  for (const char* const option : {"single_word", "lstrip", "rstrip"}) added[option].expect(false);
  const auto text = added["content"].as<std::string>();
  const Token token = added["id"].within(0, last_token);
  bytes_[token] = text;
  if (!text.empty()) added_[added["normalized"].value_or(false) ? 1 : 0].push_back({text, token});
}

void Tokenizer::read_post_processor(const Json& processor) {
  const auto type = processor["type"].as<std::string>();
  if (type == "Sequence") {
    for (const Json& step : processor["processors"].items()) read_post_processor(step);
  } else if (type == "TemplateProcessing") {
    Tokens before;
    Tokens* side = &before;
    for (const Json& part : processor["single"].items()) {
      if (part["Sequence"]) {
        side = &after_;
        continue;
      }
      const auto name = part["SpecialToken"]["id"].as<std::string>();
      for (const Json& token : processor["special_tokens"][name]["ids"].items()) {
        side->push_back(token.within(0, last_token));
      }
      if (before.size() + before_.size() + after_.size() > max_tokens_around) {
        processor["single"].refuse(message("but may add at most ", max_tokens_around, " tokens"));
      }
    }
    before_.insert(before_.begin(), before.begin(), before.end());
  } else if (type != "ByteLevel") {
    processor["type"].refuse();
  }
}

Tokens Tokenizer::encode(std::string_view text) const {
  if (!is_utf8(text)) fail("the text is not UTF-8");
  Tokens tokens = before_;
  encode(text, 0, tokens);
  tokens.insert(tokens.end(), after_.begin(), after_.end());
  return tokens;
}

// Takes the longest added token at the earliest place, and leaves the rest to the next round.
void Tokenizer::encode(std::string_view text, size_t round, Tokens& tokens) const {
  if (round == added_.size()) {
    for (const std::string& word : pre_tokenizer_.words(text)) byte_pairs_.encode(word, tokens);
    return;
  }
  const std::vector<AddedToken>& added = added_[round];
  for (size_t at = 0; at < text.size();) {
    const auto found = std::find_if(added.begin(), added.end(), [&](const AddedToken& candidate) {
      return text.substr(at).starts_with(candidate.text);
    });
    if (found == added.end()) {
      ++at;
      continue;
    }
    encode(text.substr(0, at), round + 1, tokens);
    tokens.push_back(found->token);
    text.remove_prefix(std::exchange(at, 0) + found->text.size());
  }
  encode(text, round + 1, tokens);
}

std::string_view Tokenizer::bytes_of(Token token) const {
  const auto found = bytes_.find(token);
  return found == bytes_.end() ? std::string_view() : found->second;
}

}  // namespace examples
