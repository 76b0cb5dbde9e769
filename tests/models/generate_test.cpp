#include <cmath>

#include "common/json.h"
#include "pretrained/language_models.h"
#include "program.h"
#include "text/generation.h"

namespace examples {
namespace {

using namespace weft;
using namespace weft::test;

constexpr Tolerance rounding{.absolute = 2e-5};

TEST(LanguageModel, GivesTheLogitsOfTransformersWithAndWithoutItsCache) {
  for (const std::string name : {"gpt2", "llama"}) {
    SCOPED_TRACE(name);
    const auto model = load_language_model(tiny(name), Device::cpu());
    EXPECT_TRUE(model->is_frozen());
    const NamedTensors expected = load(tiny(name) + "/expected.safetensors");
    const Tensor tokens = expected.at("tokens");
    const Tensor last_six = expected.at("logits");
    EXPECT_CLOSE(((*model)(tokens)[{0, Slice(-6)}]), last_six, rounding);

    LanguageModel::Caches caches = model->make_caches(tokens.numel());
    const std::vector<Tensor> parts = split(tokens, {tokens.numel() - 5, 1, 4}, 1);
    EXPECT_CLOSE(model->next_logits(parts[0], caches)[0], last_six[0], rounding);
    EXPECT_CLOSE(model->next_logits(parts[1], caches)[0], last_six[1], rounding);
    EXPECT_CLOSE(model->next_logits(parts[2], caches)[0], last_six[5], rounding);
  }
}

void expect_shares(const Sampling& sampling, const Tensor& weights) {
  constexpr int draws = 2000;
  const Tensor logits = log(tensor({0.1, 0.4, 0.2, 0.3}));
  manual_seed(0);
  std::vector<float> counts(4);
  for (int i = 0; i < draws; ++i) ++counts.at(sample(logits, sampling));
  EXPECT_CLOSE(tensor(counts, {4}) / draws, weights / sum(weights), Tolerance{0.15, 0});
}

TEST(Sampling, DrawsInProportionFromWhatTheFiltersKeep) {
  expect_shares({.temperature = 1, .top_k = 0}, tensor({1, 4, 2, 3}));
  expect_shares({.temperature = 2, .top_k = 50}, sqrt(tensor({1.0, 4.0, 2.0, 3.0})));
  expect_shares({.temperature = 0.5, .top_k = 2}, tensor({0, 16, 0, 9}));
  expect_shares({.temperature = 1, .top_k = 0, .top_p = 0.75}, tensor({0, 4, 2, 3}));
  expect_shares({.temperature = 1, .top_k = 3, .top_p = 0.75}, tensor({0, 4, 0, 3}));
  expect_shares({.temperature = 1, .top_p = 0}, tensor({0, 1, 0, 0}));
  expect_shares({.temperature = 1e-300}, tensor({0, 1, 0, 0}));
}

struct Generate : Program {
  Generate() : Program("weft-generate") {}

  /// Copies a tiny model to "model", in place of any earlier one.
  void use(const std::string& name) {
    std::filesystem::remove_all(folder / "model");
    std::filesystem::copy(tiny(name), folder / "model");
  }

  void edit(const std::string& file, const std::string& before, const std::string& after) {
    folder.write("model/" + file, edited(read_file(folder / "model/" + file), before, after));
  }

  const std::string greedy = "model --prompt 'Hello, wörld' --max-tokens 12 --temperature 0";
};

TEST_F(Generate, PrintsWhatTransformersGenerates) {
  for (const std::string name : {"gpt2", "llama"}) {
    use(name);
    const auto continuation = Json::read(tiny(name) + "/expected.json")["continuation"];
    EXPECT_EQ(output_of(greedy), "Hello, wörld" + continuation.as<std::string>() + "\n");
    EXPECT_CONTAINS(err, "wrote 12 at ");
    expect_same_on_another_device("model --prompt Hello --max-tokens 9 --top-p 0.9");
    EXPECT_CONTAINS(output_of(greedy + " --dtype bfloat16"), "Hello, wörld");
  }
}

TEST_F(Generate, TakesKeysAsGpt2WasPublished) {
  use("gpt2");
  const std::string expected = output_of(greedy);
  NamedTensors published{{"h.0.attn.bias", ones({1, 1, 32, 32})}};
  for (const auto& [key, value] : load(tiny("gpt2") + "/model.safetensors")) {
    published.set(edited(key, "transformer.", ""), value);
  }
  save(published, folder / "model/model.safetensors");
  EXPECT_EQ(output_of(greedy), expected);
}

TEST_F(Generate, RepeatsItselfOnlyWithTheSameSeed) {
  use("llama");
  const std::string first = output_of("model --max-tokens 20 --top-p 0.9 --seed 1 --threads 1");
  EXPECT_EQ(output_of("model --max-tokens 20 --top-p 0.9 --seed 1 --threads 3"), first);
  EXPECT_NE(output_of("model --max-tokens 20 --top-p 0.9 --seed 2"), first);
}

TEST_F(Generate, StopsAtAnEndTokenWithoutPrintingIt) {
  use("llama");
  const auto first = Json::read(tiny("llama") + "/expected.json")["greedy"].items().at(0);
  edit("generation_config.json", R"("eos_token_id": 0)",
       R"("eos_token_id": [0, )" + std::to_string(first.as<Token>()) + "]");
  EXPECT_EQ(output_of(greedy), "Hello, wörld\n");
}

TEST_F(Generate, StartsAnEmptyPromptFromTheStartToken) {
  use("gpt2");
  EXPECT_EQ("<|endoftext|>" + output_of("model --prompt '' --max-tokens 5"),
            output_of("model --prompt '<|endoftext|>' --max-tokens 5"));
  std::filesystem::remove(folder / "model/generation_config.json");
  edit("config.json", R"("bos_token_id": 0)", R"("bos_token_id": null)");
  expect_refused("model", "the prompt is empty");
}

TEST_F(Generate, StopsWhenTheContextIsFull) {
  use("gpt2");
  std::string prompt;
  for (int i = 0; i < 32; ++i) prompt += "<a>";
  output_of("model --temperature 0 --max-tokens 2000000000 --prompt '" + prompt + "'");
  EXPECT_CONTAINS(err, "context of 32 tokens is full");
  EXPECT_CONTAINS(err, "wrote 1\n");
  expect_refused("model --prompt '<a>" + prompt + "'", "33 tokens long");
}

TEST_F(Generate, RefusesSettingsByName) {
  const auto refuses = [&](const char* name, const char* before, const char* after,
                           const char* why) {
    use(name);
    edit("config.json", before, after);
    expect_refused("model", why);
  };
  refuses("llama", R"("llama")", R"("mistral")", R"(config.json: model_type is "mistral")");
  refuses("llama", R"("silu")", R"("relu")", R"(hidden_act is "relu")");
  refuses("llama", R"("llama3")", R"("yarn")", R"(rope_parameters.rope_type is "yarn")");
  refuses("llama", R"(value_heads": 2)", R"(value_heads": 3)", "3, which does not divide 4");
  refuses("llama", "{", R"({"quantization_config": {"bits": 4},)", "quantization_config");
  refuses("gpt2", R"(layer_idx": false)", R"(layer_idx": true)", "inverse_layer_idx is true");
  refuses("gpt2", R"("n_embd")", R"("width")", "n_embd is missing");
  refuses("gpt2", R"("n_layer": 2)", R"("n_layer": 3)", "h.2.ln_1.weight");
}

TEST_F(Generate, RefusesBadArguments) {
  EXPECT_CONTAINS(output_of("--help"), "--top-p");
  expect_refused("", "MODEL_DIR");
  expect_refused("absent", "absent/config.json");
  use("gpt2");
  expect_refused("model --temperature -1", "--temperature");
  expect_refused("model --temperature nan", "--temperature");
  expect_refused("model --top-p 1.5", "at most 1");
  expect_refused("model --max-tokens 0", "at least 1");
  expect_refused("model --dtype int8", "--dtype");
  expect_refused("model --device meta", "meta");
  expect_refused("model --prompt '\xFF'", "not UTF-8");
  std::filesystem::remove(folder / "model/model.safetensors");
  expect_refused("model", "no model.safetensors");
}

}  // namespace
}  // namespace examples
