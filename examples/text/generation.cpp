#include "text/generation.h"

#include <algorithm>
#include <utility>

#include "common/message.h"

namespace examples {

using namespace weft;

Token sample(const Tensor& logits, const Sampling& sampling) {
  if (sampling.temperature == 0) return argmax(logits).item<Token>();

  // From the best down and in float64, so that no temperature is small enough to overflow.
  const auto probabilities = [&](const Tensor& scores) {
    return softmax((scores - amax(scores)).to(float64) / sampling.temperature, 0);
  };
  if (sampling.top_k == 0 && sampling.top_p == 1) {
    return multinomial(probabilities(logits), 1).item<Token>();
  }
  const int64_t all = logits.numel();
  const auto [best, tokens] =
      topk(logits, sampling.top_k > 0 ? std::min(sampling.top_k, all) : all);
  const Tensor weights = probabilities(best);
  const Tensor likelier = cumsum(weights, 0) - weights;
  return tokens[multinomial(masked_fill(weights, likelier > sampling.top_p, 0), 1)].item<Token>();
}

void continue_text(LanguageModel& model, const Tokens& prompt, int64_t count,
                   const Sampling& sampling, const std::function<bool(Token)>& take) {
  const int64_t context = model.sizes().context;
  const int64_t length = std::ssize(prompt);
  if (length == 0) fail("the prompt is empty, and this model has no token that starts a text");
  if (length > context) {
    fail("the prompt is ", length, " tokens long, but the model's context holds ", context);
  }
  // The last token is never fed back.
  count = std::min(count, context - length + 1);
  LanguageModel::Caches caches = model.make_caches(length + count - 1);

  const NoGrad no_grad;
  const Device device = model.parameters().front().device();
  Tokens unseen = prompt;
  for (int64_t i = 0; i < count; ++i) {
    const Tensor input = tensor(unseen, {1, std::ssize(unseen)}, {.device = device});
    unseen = {sample(model.next_logits(input, caches)[0], sampling)};
    if (!take(unseen.front())) return;
  }
}

}  // namespace examples
