#include "text/tokenizer.h"

#include <malloc.h>

#include "io/file_bytes.h"
#include "program.h"
#include "text/utf8.h"

namespace examples {
namespace {

using namespace weft::test;

Tokenizer tokenizer_of(const std::string& name) {
  return Tokenizer(Json::read(tiny(name) + "/tokenizer.json"));
}

std::string decoded(const Tokenizer& tokenizer, const Tokens& tokens) {
  std::string text;
  for (const Token token : tokens) text += tokenizer.bytes_of(token);
  return text;
}

TEST(Tokenizer, GivesTheTokensOfTheTokenizersLibrary) {
  for (const std::string name : {"gpt2", "llama"}) {
    const Tokenizer tokenizer = tokenizer_of(name);
    const auto texts = Json::read(tiny(name) + "/expected.json")["texts"].members();
    ASSERT_GT(texts.size(), 15);
    for (const auto& [text, listed] : texts) {
      Tokens expected;
      for (const Json& token : listed.items()) expected.push_back(token.as<Token>());
      EXPECT_EQ(tokenizer.encode(text), expected) << name << ": " << text;
      if (name == "llama") {
        EXPECT_EQ(decoded(tokenizer, expected), "<|endoftext|>" + text);
      }
    }
  }
}

TEST(Tokenizer, TakesAVeryLongWord) {
  const Tokenizer tokenizer = tokenizer_of("gpt2");
  const std::string word = " " + std::string(100'000, 'a');
  const Tokens tokens = tokenizer.encode(word);
  EXPECT_LT(tokens.size(), 10'000);
  EXPECT_EQ(decoded(tokenizer, tokens), word);
}

TEST(Tokenizer, HasNoBytesForANumberThatIsNoToken) {
  EXPECT_EQ(decoded(tokenizer_of("gpt2"), {-1, 399, 1'000'000}), "");
}

TEST(Tokenizer, RefusesTextThatIsNotUtf8) {
  const Tokenizer tokenizer = tokenizer_of("gpt2");
  for (const char* const text : {"caf\xE9 au lait", "cut \xE4\xBD", "\xED\xA0\x80"}) {
    EXPECT_FAILS(tokenizer.encode(text), std::runtime_error, "not UTF-8");
  }
}

TEST(Tokenizer, RefusesSettingsByName) {
  const std::string file = weft::test::read_file(tiny("llama") + "/tokenizer.json");
  const TempDir folder;
  const auto refuses = [&](const char* before, const char* after, const char* cause) {
    const std::string path = folder.write("tokenizer.json", edited(file, before, after));
    EXPECT_FAILS(Tokenizer(Json::read(path)).encode(""), std::runtime_error, cause);
  };
  refuses(R"("normalizer":null)", R"("normalizer":{"type":"NFC"})", R"(normalizer is {"type")");
  refuses(R"("BPE")", R"("Unigram")", R"(model.type is "Unigram")");
  refuses(R"("byte_fallback":false)", R"("byte_fallback":true)", "model.byte_fallback is true");
  refuses(R"("ByteLevel")", R"("Metaspace")", "only byte-level");
  refuses(R"("Isolated")", R"("Removed")", R"(pretokenizers.0.behavior is "Removed")");
  refuses(R"("lstrip":false)", R"("lstrip":true)", "added_tokens.0.lstrip is true");
  refuses(R"("id":0)", R"("id":-1)", "added_tokens.0.id is -1");
  refuses(R"("merges":[)", R"("merges":[["q","zz"],)", "the vocabulary lacks zz");
  refuses("(?i:", "((?i:", "cannot read the pattern");
  refuses("{", "<html>", "tokenizer.json is not JSON");
}

/// Knows only "a", and has `settings` too.
Tokenizer tokenizer_with(const std::string& settings, const std::string& steps = "") {
  const TempDir folder;
  return Tokenizer(Json::read(folder.write(
      "tokenizer.json", "{" + settings +
                            R"("model":{"vocab":{"a":0}},"pre_tokenizer":{"type":"Sequence",)" +
                            R"("pretokenizers":[)" + steps + R"({"type":"ByteLevel"}]}})")));
}

TEST(Tokenizer, TakesNoRoomForTheNumbersThatItSkips) {
  const Tokenizer tokenizer = tokenizer_with(R"("added_tokens":[{"id":16777215,"content":"z"}],)");
  EXPECT_EQ(tokenizer.encode("z"), Tokens{16'777'215});
  EXPECT_EQ(tokenizer.bytes_of(16'777'215), "z");
  const struct mallinfo2 heap = mallinfo2();
  EXPECT_LT(heap.uordblks + heap.hblkhd, 200'000'000U);
}

TEST(Tokenizer, BoundsItsWork) {
  using std::runtime_error;
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_FAILS(tokenizer_with(R"("normalizer":)" + deep + ","), runtime_error, "more than 64 deep");
  EXPECT_FAILS(tokenizer_with(R"("added_tokens":[{"id":18446744073709551615,"content":"z"}],)"),
               runtime_error, "too large");
  EXPECT_FAILS(tokenizer_with("", repeated(R"({"type":"Digits"},)", 64)), runtime_error,
               "64 steps");
  EXPECT_FAILS(tokenizer_with(R"("post_processor":{"type":"TemplateProcessing","single":[)" +
                              repeated(R"({"SpecialToken":{"id":"s"}},)", 40) +
                              R"({"Sequence":{}}],"special_tokens":{"s":{"ids":[)" +
                              repeated("0,", 40) + "0]}}},"),
               runtime_error, "at most 1024 tokens");

  const auto split_by = [](const std::string& pattern) {
    return tokenizer_with("", R"({"type":"Split","pattern":{"Regex":")" + pattern + R"("}},)");
  };
  EXPECT_FAILS(split_by(R"(\\C)"), runtime_error, "cannot read the pattern");
  EXPECT_FAILS(split_by("(a+)+$").encode(std::string(20, 'a') + "b"), runtime_error, "match limit");
}

TEST(Utf8Stream, HoldsBackACharacterUntilItIsWhole) {
  Utf8Stream stream;
  EXPECT_EQ(stream.push("a\xF0\x9F"), "a");
  EXPECT_EQ(stream.push("\x99"), "");
  EXPECT_EQ(stream.push("\x82\xC3"), "🙂");
  EXPECT_EQ(stream.push("\xA9"), "é");
  EXPECT_EQ(stream.finish(), "");
}

// As Python's bytes.decode(errors="replace") does.
TEST(Utf8Stream, ReplacesWhatCanBeNoCharacter) {
  Utf8Stream stream;
  EXPECT_EQ(stream.push("\x80x\xE4\xBDy\xFF"), "\uFFFDx\uFFFDy\uFFFD");
  EXPECT_EQ(stream.push("\xC0\xAF"), "\uFFFD\uFFFD");
  EXPECT_EQ(stream.push("\xE0\x80"), "\uFFFD\uFFFD");
  EXPECT_EQ(stream.push("\xF4\x90"), "\uFFFD\uFFFD");
  EXPECT_EQ(stream.push("\xF0\x9F\x99"), "");
  EXPECT_EQ(stream.finish(), "\uFFFD");
}

}  // namespace
}  // namespace examples
