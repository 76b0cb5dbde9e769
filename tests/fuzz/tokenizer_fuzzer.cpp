// An input is a tokenizer.json and a text in two halves. One without halves is a text for two sound
// tokenizers.

#include <optional>
#include <stdexcept>

#include "fuzzer.h"
#include "text/tokenizer.h"
#include "text/utf8.h"

namespace weft::fuzz {
namespace {

using examples::Json;
using examples::Tokenizer;
using examples::Utf8Stream;

Tokenizer tokenizer_of(const std::string& json) {
  return Tokenizer(Json::read(folder().write("tokenizer.json", json)));
}

std::string tiny(const std::string& model) {
  return test_file("models/tiny/" + model + "/tokenizer.json");
}

/// A token at a time, as a model gives them.
std::string there_and_back(const Tokenizer& tokenizer, const std::string& text) {
  Utf8Stream stream;
  std::string decoded;
  for (const examples::Token token : tokenizer.encode(text)) {
    decoded += stream.push(tokenizer.bytes_of(token));
  }
  decoded += stream.finish();
  require(examples::is_utf8(decoded), "decoding gives UTF-8");
  return decoded;
}

void try_text(const std::string& bytes) {
  static const Tokenizer gpt2 = tokenizer_of(tiny("gpt2"));
  static const Tokenizer llama = tokenizer_of(tiny("llama"));
  const std::string text = Utf8Stream().push(bytes);
  there_and_back(gpt2, text);
  require(there_and_back(llama, text) == "<|endoftext|>" + text, "a text comes back as it was");
}

}  // namespace

void try_input(const std::string& input) {
  const auto [json, text] = halves_of(input);
  if (json == input) return try_text(input);
  try {
    // A pattern may take time that grows with the square of the text.
    there_and_back(tokenizer_of(json), text.substr(0, 200));
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it was refused
  }
}

std::vector<std::string> seeds() {
  const std::string text =
      "It's 2024:  the <s>caf\u00e9 \u4f60\u597d\r\n\tabab<|endoftext|>\U0001F642 ";
  const std::string model =
      R"("model":{"type":"BPE","vocab":{"a":0,"b":1,"ab":2,"\u0120":3,"abab":4},)"
      R"("merges":["a b",["ab","ab"]],"ignore_merges":true}})";
  const std::string split =
      R"({"pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Digits"},)"
      R"({"type":"Split","behavior":"Isolated","pattern":{"Regex":"\\s+(?!\\S)|\\p{L}+"}},)"
      R"({"type":"ByteLevel","use_regex":false}]},)";
  const std::string added =
      R"({"pre_tokenizer":{"type":"ByteLevel"},"normalizer":{"normalizers":[]},)"
      R"("added_tokens":[{"id":5,"content":"<s>"},{"id":6,"content":"the","normalized":true}],)"
      R"("post_processor":{"type":"Sequence","processors":[{"type":"TemplateProcessing",)"
      R"("single":[{"SpecialToken":{"id":"s"}},{"Sequence":{}},{"SpecialToken":{"id":"s"}}],)"
      R"("special_tokens":{"s":{"ids":[5]}}}]},)";
  return {text, split + model + divider + text, added + model + divider + text,
          tiny("gpt2") + divider + text, tiny("llama") + divider + text};
}

}  // namespace weft::fuzz
