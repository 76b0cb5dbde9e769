#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <functional>

#include "networks/language_model.h"
#include "text/tokens.h"

namespace examples {

/// The filters apply in this order, as in `transformers`.
struct Sampling {
  double temperature = 0.8;  ///< Divides the logits. 0 takes the likeliest token.
  int64_t top_k = 50;        ///< Keeps this many of the likeliest tokens. 0 keeps all.
  double top_p = 1;          ///< Keeps the fewest of those that have this share of the probability.
};

/// Draws from `logits` [vocabulary], with the default generator.
[[nodiscard]] Token sample(const weft::Tensor& logits, const Sampling& sampling);

/// Hands `take` up to `count` tokens that continue `prompt`, for as long as it returns true. Each
/// must have all those before it in the model's context, so there may be fewer.
void continue_text(LanguageModel& model, const Tokens& prompt, int64_t count,
                   const Sampling& sampling, const std::function<bool(Token)>& take);

}  // namespace examples
