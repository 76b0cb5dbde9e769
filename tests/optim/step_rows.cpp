#include "harness/row.h"

namespace weft::test {
namespace {

constexpr std::array factors{1.0, -0.5, 2.0};

/// `start` after three steps, with gradients that are multiples of `slope`.
template <class Optimizer, class Options>
Tensor stepped(const Argument& start, const Argument& slope, const Options& options) {
  const NoGrad no_grad;
  const Tensor parameter = start.writable_copy().detach().requires_grad_();
  Optimizer optimizer({parameter}, options);
  for (const double factor : factors) {
    parameter.set_grad(slope * factor);
    optimizer.step();
  }
  return parameter.detach();
}

/// The same for Adam, with each row as a parameter of its own, so that threads share one loop.
Tensor stepped_by_rows(const Argument& start, const Argument& slope) {
  const NoGrad no_grad;
  std::vector<Tensor> rows = unbind(start);
  for (Tensor& row : rows) row = row.clone().requires_grad_();
  optim::Adam optimizer(rows, {.lr = 0.1});
  for (const double factor : factors) {
    for (size_t i = 0; i < rows.size(); ++i) rows[i].set_grad(slope.held[i] * factor);
    optimizer.step();
  }
  return stack(rows);
}

constexpr auto sgd = stepped<optim::SGD, optim::SGDOptions>;
constexpr auto adam = stepped<optim::Adam, optim::AdamOptions>;
constexpr auto adamw = stepped<optim::AdamW, optim::AdamWOptions>;
constexpr auto rmsprop = stepped<optim::RMSprop, optim::RMSpropOptions>;

void parameters(Row& row) {
  row.is(Row::elementwise).on(wide_floats, "[131] [131]");
  row.on("[] []; [0] [0]; [6,3,5,5] [6,3,5,5]; [301,233] [301,233]");
}

WEFT_ROWS(step) {
  parameters(ROW(SGD, "stepped(torch.optim.SGD, a, b, lr=0.1)", sgd(a, b, {.lr = 0.1})));
  parameters(ROW(SGD, "stepped(torch.optim.SGD, a, b, lr=0.1, momentum=0.9, dampening=0.2)",
                 sgd(a, b, {.lr = 0.1, .momentum = 0.9, .dampening = 0.2})));
  parameters(ROW(
      SGD, "stepped(torch.optim.SGD, a, b, lr=0.1, momentum=0.9, weight_decay=0.3, nesterov=True)",
      sgd(a, b, {.lr = 0.1, .momentum = 0.9, .weight_decay = 0.3, .nesterov = true})));
  parameters(ROW(Adam, "stepped(torch.optim.Adam, a, b, lr=0.1)", adam(a, b, {.lr = 0.1})));
  parameters(ROW(
      Adam, "stepped(torch.optim.Adam, a, b, lr=0.1, betas=(0.5, 0.7), eps=0.1, weight_decay=0.3)",
      adam(a, b, {.lr = 0.1, .betas = {0.5, 0.7}, .eps = 0.1, .weight_decay = 0.3})));
  parameters(ROW(Adam, "stepped(torch.optim.Adam, a, b, lr=0.1, betas=(0.5, 0.3), amsgrad=True)",
                 adam(a, b, {.lr = 0.1, .betas = {0.5, 0.3}, .amsgrad = true})));
  ROW(Adam, "stepped(torch.optim.Adam, a, b, lr=0.1)", stepped_by_rows(a, b))
      .on("[9,7001] [9,7001]");
  parameters(ROW(AdamW, "stepped(torch.optim.AdamW, a, b, lr=0.1)", adamw(a, b, {.lr = 0.1})));
  parameters(ROW(RMSprop, "stepped(torch.optim.RMSprop, a, b)", rmsprop(a, b, {})));
  parameters(
      ROW(RMSprop,
          "stepped(torch.optim.RMSprop, a, b, alpha=0.7, eps=0.1, momentum=0.5, centered=True)",
          rmsprop(a, b, {.alpha = 0.7, .eps = 0.1, .momentum = 0.5, .centered = true})));
}

}  // namespace
}  // namespace weft::test
