// Looking at a model: printing, its buffers, `check_members` and `summary`.

#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "support/expect.h"

namespace weft {
namespace {

template <class T>
struct Scale : nn::Layer {
  Tensor forward(Tensor x) override { return std::move(x) * 2; }
  [[nodiscard]] std::string extra_repr() const override { return "by=2"; }
};

struct Outer : nn::Module {
  Scale<std::vector<int>> scale;
  nn::Sequential stack{Scale<int>(), nn::Sequential()};
  std::vector<Scale<int>> blocks = std::vector<Scale<int>>(1);

  void members(nn::Members& m) override { m("scale", scale)("stack", stack)("blocks", blocks); }
  [[nodiscard]] std::string extra_repr() const override { return "width=3"; }
};

TEST(PrintModule, ShowsTheTree) {
  std::ostringstream out;
  out << Outer();
  EXPECT_EQ(out.str(), R"(Outer(
  width=3
  (scale): Scale(by=2)
  (stack): Sequential(
    (0): Scale(by=2)
    (1): Sequential()
  )
  (blocks.0): Scale(by=2)
))");
}

/// It does all that could leave a mark: writes, rebinds, makes a table on first use, and draws.
struct Restless : nn::Layer {
  nn::Linear fc{4, 4};
  Tensor calls = tensor(0);
  Tensor average = zeros({4});
  Tensor table;
  Tensor unnamed_constant = ones({4});
  Tensor unnamed_tie = fc.weight;
  Generator generator{7};

  Tensor forward(Tensor x) override {
    calls += 1;
    average = average + mean(x.detach(), 0);
    if (!table.defined()) table = ones({4}, {.device = x.device()});
    const Tensor noise = rand_like(x) + rand_like(x, {.generator = &generator});
    return linear(fc(x + noise) * table * unnamed_constant, unnamed_tie);
  }
  void members(nn::Members& m) override {
    m("fc", fc).buffer("calls", calls).buffer("average", average);
    m.buffer("table", table, {.persistent = false});
  }
};

TEST(Buffers, ThoseNotPersistentMoveButAreNotSaved) {
  Restless net;
  net(ones({2, 4}));
  net.to(float64);
  EXPECT_EQ(net.named_buffers().at("table").dtype(), float64);
  EXPECT_EQ(net.buffers().size(), 3);
  EXPECT_FALSE(net.state_dict().contains("table"));
  net.load_state_dict(Restless().state_dict());
  EXPECT_EQ(net.calls.item<int>(), 0);
}

void expect_no_mark(const std::function<void(Restless&)>& look) {
  Restless net;
  const Tensor weight = net.fc.weight;
  const Tensor draws = default_generator().get_state();
  look(net);
  EXPECT_EQ(net.fc.weight.id(), weight.id());
  EXPECT_FALSE(weight.grad().defined() || net.table.defined());
  EXPECT_IDENTICAL(net.calls, tensor(0));
  EXPECT_IDENTICAL(net.average, zeros({4}));
  EXPECT_IDENTICAL(default_generator().get_state(), draws);
  EXPECT_IDENTICAL(net.generator.get_state(), Generator(7).get_state());
}

TEST(CheckMembers, LeavesNoMark) {
  expect_no_mark([](Restless& net) { nn::check_members(net, ones({2, 4})); });
}

TEST(CheckMembers, EachDrawIsNew) {
  nn::ReLU net;
  nn::check_members(net, [] {
    std::set<double> drawn;
    for (int i = 0; i < 40; ++i) drawn.insert(rand({}).item<double>());
    EXPECT_EQ(drawn.size(), 40);
    return ones({});
  });
}

TEST(CheckMembers, ListsEachForgottenParameter) {
  struct Forgetful : nn::Layer {
    nn::Linear named{3, 5}, forgotten{5, 2}, unused{7, 7};
    Tensor gain = ones({}, {.dtype = float64, .requires_grad = true});

    Tensor forward(Tensor x) override { return forgotten(named(std::move(x))) * gain; }
    void members(nn::Members& m) override { m("named", named); }
  } net;
  const NoGrad no_grad;
  EXPECT_FAILS(nn::check_members(net, ones({3})), AutogradError, "Forgetful",
               "holds it\n  float32 [2, 5], used by linear\n  float32 [2], used by linear\n"
               "  float64 [], used by mul");
}

TEST(CheckMembers, InputsAreNotParameters) {
  nn::Linear net(2, 1);
  EXPECT_NO_THROW(nn::check_members(net, ones({2}, {.requires_grad = true})));
  EXPECT_NO_THROW(nn::check_members(net, [&] { return net(ones({2}, {.requires_grad = true})); }));
}

TEST(Summary, LeavesNoMark) {
  expect_no_mark([](Restless& net) {
    // Both products, and each one's gradient by the tied weight, and the second's by its input.
    EXPECT_EQ(nn::summary(net, ones({2, 4})).backward_flops, 3 * (2 * 2 * 4 * 4));
  });
  expect_no_mark([](Restless& net) { EXPECT_THROW(nn::summary(net, ones({2, 5})), ShapeError); });
}

nn::Sequential small_net() {
  return nn::Sequential{nn::Conv2d(4, 8, 3, {.stride = 2, .groups = 2}), nn::ReLU(),
                        nn::Conv2d(8, 6, 3), nn::Flatten(), nn::Linear(150, 10)};
}

// The FLOPs are what torch.utils.flop_counter gives for the same layers without groups, with the
// first convolution's halved.
TEST(Summary, CountsShapesParametersAndWork) {
  nn::Sequential net = small_net();
  net[4].requires_grad_(false);
  const nn::Summary summary = nn::summary(net, ones({5, 4, 16, 16}));
  ASSERT_EQ(summary.rows.size(), 6);
  EXPECT_EQ(summary.rows[1].output_shape, Shape(5, 8, 7, 7));
  EXPECT_EQ(summary.rows[1].flops, 70560);
  EXPECT_EQ(summary.rows[3].flops, 108000);
  EXPECT_EQ(summary.forward_flops, 70560 + 108000 + 15000);
  EXPECT_EQ(summary.backward_flops, 70560 + 2 * 108000 + 15000);
  EXPECT_EQ(summary.model_bytes, 4 * 2100);
  EXPECT_TRUE(to_string(summary).starts_with(
      R"(Module   Type        Output        Parameters     Forward
-------  ----------  ------------  ----------  ----------
(model)  Sequential  [5, 10]            2,100   194 kFLOP
)")) << summary;
}

TEST(Summary, CountsAttention) {
  struct Attention : nn::Module {
    Tensor q = ones({2, 4, 8, 16}, {.requires_grad = true});
    void members(nn::Members& m) override { m("q", q); }
  } net;
  const Tensor k = ones({2, 4, 32, 16});
  const nn::Summary summary = nn::summary(net, [&] {
    const Tensor keys = k.to(net.q.device());
    return scaled_dot_product_attention(net.q, keys, keys);
  });
  constexpr double product = 2.0 * 2 * 4 * 8 * 32 * 16;
  EXPECT_EQ(summary.forward_flops, 2 * product);
  EXPECT_EQ(summary.backward_flops, 5 * product);
}

TEST(Summary, PeakIsThatOfARealStep) {
  const int64_t before = memory_stats().allocated_bytes;
  nn::Sequential net = small_net();
  const Tensor x = ones({64, 4, 16, 16});
  optim::Adam adam(net.parameters());
  for (int step = 0; step < 2; ++step) {
    adam.zero_grad();
    reset_peak_memory_stats();
    const Tensor y = net(x);
    y.backward(ones_like(y));
    adam.step();
  }
  EXPECT_EQ(nn::summary(net, x).peak_bytes, memory_stats().peak_allocated_bytes - before);
}

TEST(Summary, TakesAModelTooBigForTheMachine) {
  constexpr int64_t width = 1 << 20;
  nn::Linear giant(width, width, {.bias = false, .device = Device::meta()});
  const Tensor x = empty({8, width}, {.device = Device::meta()});
  const nn::Summary summary = nn::summary(giant, x, {.optimizer_states = 1});
  EXPECT_EQ(summary.parameters, width * width);
  // The weight, its state and its gradient; the batch, the output and its gradient.
  EXPECT_EQ(summary.peak_bytes, 4 * (3 * width * width + 3 * 8 * width));
  EXPECT_FALSE(giant.weight.grad().defined());

  giant.freeze();
  EXPECT_EQ(nn::summary(giant, x).peak_bytes, 4 * (width * width + 2 * 8 * width));
}

}  // namespace
}  // namespace weft
