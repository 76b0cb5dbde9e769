#pragma once

#include "weft/weft.h"

namespace weft::test {

/// A few steps on a new model, large enough to use workers and the shared cache. It draws from no
/// shared generator, so it gives the same weights on any thread.
inline Tensor train_briefly() {
  Generator generator(1);
  const Tensor images = randn({8, 4, 34, 34}, {.generator = &generator});
  const Tensor filters = randn({16, 4, 3, 3}, {.generator = &generator, .requires_grad = true});
  const Tensor head = randn({10, 16}, {.generator = &generator, .requires_grad = true});
  optim::Adam adam({filters, head}, {.lr = 0.1});
  for (int step = 0; step < 2; ++step) {
    adam.zero_grad();
    const Tensor features = mean(tanh(conv2d(images, filters)), {2, 3});
    cross_entropy(linear(features, head), arange(8)).backward();
    adam.step();
  }
  return filters.detach();
}

}  // namespace weft::test
