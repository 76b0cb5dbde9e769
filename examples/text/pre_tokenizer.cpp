#include "text/pre_tokenizer.h"

#include <utility>

#include "common/message.h"

namespace examples {
namespace {

constexpr std::string_view gpt2_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// A short pattern can compile to 64 KiB.
constexpr size_t max_steps = 64;

Pattern pattern_of(const Json& step) {
  const auto type = step["type"].as<std::string>();
  if (type == "Digits") {
    return Pattern(step["individual_digits"].value_or(false) ? R"(\p{N})" : R"(\p{N}+)");
  }
  if (type != "Split") step["type"].refuse();
  step["behavior"].expect<std::string>("Isolated");
  step["invert"].expect(false);
  if (!step["pattern"]["Regex"]) step["pattern"].refuse();
  return Pattern(step["pattern"]["Regex"].as<std::string>());
}

}  // namespace

PreTokenizer::PreTokenizer(const Json& settings) {
  const auto is = [](const Json& step, const std::string& type) {
    return step["type"].value_or<std::string>("") == type;
  };
  const std::vector<Json> steps =
      is(settings, "Sequence") ? settings["pretokenizers"].items() : std::vector{settings};
  if (steps.empty() || !is(steps.back(), "ByteLevel")) {
    settings.refuse("but only byte-level tokenizers are supported");
  }
  if (steps.size() > max_steps)
    settings.refuse(message("but may have ", max_steps, " steps at most"));

  for (size_t i = 0; i + 1 < steps.size(); ++i) steps_.push_back({pattern_of(steps[i])});
  Step& byte_level = steps_.emplace_back();
  byte_level.adds_leading_space = steps.back()["add_prefix_space"].value_or(true);
  if (steps.back()["use_regex"].value_or(true)) byte_level.pattern.emplace(gpt2_words);
}

std::vector<std::string> PreTokenizer::words(std::string_view text) const {
  if (text.empty()) return {};
  std::vector<std::string> pieces{std::string(text)};
  for (const Step& step : steps_) {
    for (std::string& piece : std::exchange(pieces, {})) {
      if (step.adds_leading_space && !piece.starts_with(' ')) piece.insert(0, " ");
      if (step.pattern) {
        step.pattern->split(piece, pieces);
      } else {
        pieces.push_back(std::move(piece));
      }
    }
  }
  return pieces;
}

}  // namespace examples
