#include "pretrained/language_models.h"

#include <filesystem>
#include <numbers>
#include <string_view>

#include "common/json.h"
#include "networks/gpt2.h"
#include "networks/llama.h"
#include "pretrained/weights.h"

namespace examples {

using namespace weft;

namespace {

constexpr int64_t most_layers = 1000;

int64_t size_of(const Json& setting) { return setting.within(1, last_token + 1); }

int64_t size_or(const Json& setting, int64_t fallback) {
  return setting ? size_of(setting) : fallback;
}

int64_t divisor_of(int64_t whole, const Json& setting) {
  if (whole % size_of(setting) != 0) setting.refuse(message("which does not divide ", whole));
  return size_of(setting);
}

double positive(const Json& setting) {
  if (setting.as<double>() <= 0) setting.refuse("but should be positive");
  return setting.as<double>();
}

/// Files differ in whether they have the prefix, and older ones hold constants too.
NamedTensors parameters_in(const std::string& folder, std::string_view prefix) {
  NamedTensors parameters;
  for (const auto& [key, value] : load_weights(folder)) {
    if (key.ends_with(".attn.bias") || key.ends_with(".attn.masked_bias") ||
        key.ends_with(".inv_freq")) {
      continue;
    }
    parameters.set(key.substr(key.starts_with(prefix) ? prefix.size() : 0), value);
  }
  return parameters;
}

Gpt2Config gpt2_config(const Json& json) {
  json["scale_attn_weights"].expect(true);
  json["scale_attn_by_inverse_layer_idx"].expect(false);
  json["add_cross_attention"].expect(false);
  const auto activation = json["activation_function"].value_or<std::string>("gelu_new");
  if (activation != "gelu_new" && activation != "gelu_pytorch_tanh" && activation != "gelu") {
    json["activation_function"].refuse();
  }
  const int64_t width = size_of(json["n_embd"]);
  return {.sizes = {.vocabulary = size_of(json["vocab_size"]),
                    .context = size_of(json["n_positions"]),
                    .layers = json["n_layer"].within(1, most_layers),
                    .width = width,
                    .heads = divisor_of(width, json["n_head"]),
                    .mlp_width = size_or(json["n_inner"], 4 * width)},
          .tied = json["tie_word_embeddings"].value_or(true),
          .eps = json["layer_norm_epsilon"].value_or(1e-5),
          .gelu = activation == "gelu" ? Approximation::none : Approximation::tanh};
}

/// Llama 3 slows the pairs that turn little within the context that it was first trained on.
Tensor stretched_for_llama3(const Tensor& frequencies, const Json& rope) {
  const double low = positive(rope["low_freq_factor"]);
  const double high = positive(rope["high_freq_factor"]);
  const Tensor turns =
      frequencies * (positive(rope["original_max_position_embeddings"]) / (2 * std::numbers::pi));
  const Tensor kept = clamp((turns - low) / (high - low), 0, 1);
  return frequencies * (kept + (1 - kept) / positive(rope["factor"]));
}

Tensor rotary_frequencies(const Json& json, int64_t head_width) {
  // Version 5 of `transformers` renamed the group, and moved the base into it.
  const Json rope = json[json["rope_scaling"] ? "rope_scaling" : "rope_parameters"];
  const Json base = (rope["rope_theta"] ? rope : json)["rope_theta"];
  json["rope_interleaved"].expect(false);
  json["partial_rotary_factor"].expect(1.0);
  rope["partial_rotary_factor"].expect(1.0);

  const Tensor exponents = arange(0, head_width, 2, {.device = Device::cpu()}) / head_width;
  Tensor frequencies = 1 / pow(base ? positive(base) : 10'000, exponents);
  const Json type = rope[rope["rope_type"] ? "rope_type" : "type"];
  if (type.value_or<std::string>("") == "llama3") return stretched_for_llama3(frequencies, rope);
  type.expect<std::string>("default");
  return frequencies;
}

LlamaConfig llama_config(const Json& json) {
  json["hidden_act"].expect<std::string>("silu");
  const DecoderSizes sizes{.vocabulary = size_of(json["vocab_size"]),
                           .context = size_or(json["max_position_embeddings"], 2048),
                           .layers = json["num_hidden_layers"].within(1, most_layers),
                           .width = size_of(json["hidden_size"]),
                           .heads = size_of(json["num_attention_heads"]),
                           .mlp_width = size_of(json["intermediate_size"])};
  const Json key_heads = json["num_key_value_heads"];
  const int64_t head_width = size_or(json["head_dim"], sizes.width / sizes.heads);
  return {.sizes = sizes,
          .key_heads = key_heads ? divisor_of(sizes.heads, key_heads) : sizes.heads,
          .head_width = head_width,
          .frequencies = rotary_frequencies(json, head_width),
          .tied = json["tie_word_embeddings"].value_or(false),
          .eps = json["rms_norm_eps"].value_or(1e-6),
          .attention_bias = json["attention_bias"].value_or(false),
          .mlp_bias = json["mlp_bias"].value_or(false)};
}

/// GPT-2's files hold each block's matrices as [inputs, outputs].
NamedTensors with_blocks_transposed(const NamedTensors& weights) {
  NamedTensors result;
  for (const auto& [key, value] : weights) {
    const bool is_transposed = key.starts_with("h.") && value.dim() == 2;
    result.set(key, is_transposed ? value.transpose(0, 1).contiguous() : value);
  }
  return result;
}

template <class Network, class Config>
std::unique_ptr<Network> build(Config config, const NamedTensors& weights, Device device,
                               DType dtype) {
  if (weights.contains("lm_head.weight")) config.tied = false;
  return std::make_unique<Network>(frozen_network<Network>(config, weights, device, dtype));
}

Tokens tokens_in(const Json& setting) {
  Tokens tokens;
  for (const Json& token : setting.is_list() ? setting.items() : std::vector{setting}) {
    if (token) tokens.push_back(token.as<Token>());
  }
  return tokens;
}

}  // namespace

std::unique_ptr<LanguageModel> load_language_model(const std::string& folder, Device device,
                                                   DType dtype) {
  const Json json = Json::read(folder + "/config.json");
  if (json["quantization_config"]) json["quantization_config"].refuse();
  const auto type = json["model_type"].value_or<std::string>("");
  if (type == "gpt2") {
    const Gpt2Config config = gpt2_config(json);
    const NamedTensors weights = with_blocks_transposed(parameters_in(folder, "transformer."));
    return build<Gpt2>(config, weights, device, dtype);
  }
  if (type != "llama") json["model_type"].refuse(R"(but only "gpt2" and "llama" are supported)");
  const LlamaConfig config = llama_config(json);
  return build<Llama>(config, parameters_in(folder, "model."), device, dtype);
}

TextMarks load_text_marks(const std::string& folder) {
  const Json config = Json::read(folder + "/config.json");
  const std::string path = folder + "/generation_config.json";
  const Json generation = std::filesystem::exists(path) ? Json::read(path) : config;
  const auto tokens = [&](const char* key) {
    return tokens_in((generation[key] ? generation : config)[key]);
  };
  return {.start = tokens("bos_token_id"), .ends = tokens("eos_token_id")};
}

}  // namespace examples
