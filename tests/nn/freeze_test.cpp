// Weights that are not trained: `requires_grad_(false)` and `freeze()`.

#include <thread>
#include <vector>

#include "support/expect.h"

namespace weft {
namespace {

struct Net : nn::Layer {
  nn::Linear first{16, 16}, second{16, 16};
  Tensor shift = randn({16});

  Net() { second.weight = first.weight; }
  Tensor forward(Tensor x) override { return second(tanh(first(std::move(x))) + shift); }
  void members(nn::Members& m) override {
    m("first", first)("second", second).buffer("shift", shift);
  }
};

TEST(RequiresGrad, UntrainedWeightsCostNoGradientWork) {
  nn::Sequential net{nn::Linear(4, 4), nn::Linear(4, 4), nn::Linear(4, 4)};
  net.requires_grad_(false);
  EXPECT_FALSE(net(ones({2, 4})).requires_grad());

  net[1].requires_grad_();
  const Tensor loss = sum(net(ones({2, 4})));
  Profiler profiler;
  loss.backward();
  double flops = 0;
  for (const ProfileRow& row : profiler.key_averages()) flops += row.flops;
  // The last layer's gradient by its input, and the middle one's by its weight.
  EXPECT_EQ(flops, 2 * (2 * 2 * 4 * 4));
  EXPECT_TRUE(net[1].parameters()[0].grad().defined());
  EXPECT_FALSE(net[2].parameters()[0].grad().defined());
}

TEST(Freeze, IsInPlaceAndKeepsTies) {
  Net net;
  const Tensor x = randn({3, 16});
  sum(net(x)).backward();
  const Tensor expected = net(x).detach();
  const Tensor handle = net.first.weight;
  const float* const address = handle.data<float>();
  net.freeze();

  EXPECT_EQ(handle.data<float>(), address);
  EXPECT_EQ(net.second.weight.id(), handle.id());
  EXPECT_TRUE(handle.is_frozen() && net.shift.is_frozen() && net.second.is_frozen());
  EXPECT_FALSE(net.is_training() || net.first.is_training() || handle.grad().defined());
  EXPECT_FALSE(net(x).requires_grad());
  EXPECT_CLOSE(net(x), expected);
  net.freeze();
  EXPECT_EQ(handle.data<float>(), address);
}

TEST(Freeze, CutsOffAliasesThatCouldWrite) {
  Net net;
  const Tensor alias = net.state_dict().at("shift");
  const Tensor expected = alias.clone();
  net.freeze();
  alias.zero_();
  EXPECT_IDENTICAL(net.shift, expected);
  EXPECT_FAILS(net.state_dict().at("shift").zero_(), Error, "frozen");
}

TEST(Freeze, ManyThreadsGetGradientsOfTheirInputs) {
  Net net;
  const Tensor start = randn({3, 16}, {.requires_grad = true});
  const Tensor expected = grad({sum(net(start))}, {start})[0];
  net.freeze();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int call = 0; call < 20; ++call) {
        const Tensor x = start.detach().clone().requires_grad_();
        sum(net(x)).backward();
        EXPECT_CLOSE(x.grad(), expected);
      }
    });
  }
}

TEST(Freeze, RefusesTrainingAndLoading) {
  Net net;
  net.freeze();
  net.eval();
  net.requires_grad_(false);
  EXPECT_FAILS(net.train(), Error, "train", "Net is frozen", "requires_grad_(false) and eval()");
  EXPECT_FAILS(net.requires_grad_(), AutogradError, "frozen");
  EXPECT_FAILS(net.load_state_dict(net.state_dict()), Error, "load_state_dict", "frozen");

  Net thawed;
  thawed.load_state_dict(net.state_dict());
  EXPECT_IDENTICAL(thawed.first.weight, net.first.weight);
  EXPECT_FALSE(thawed.first.weight.is_frozen());
}

TEST(Freeze, SurvivesConversion) {
  Net net;
  net.freeze();
  net.to(Device::best(), float64);
  EXPECT_TRUE(net.first.weight.is_frozen());
  EXPECT_EQ(net.second.weight.dtype(), float64);
  EXPECT_EQ(net.parameters().size(), 3);
}

TEST(Freeze, AFrozenPartStaysSoInAModelThatTrains) {
  nn::Sequential model{Net(), nn::Linear(16, 1)};
  model[0].freeze();
  model.train();
  model.requires_grad_();
  EXPECT_FALSE(model[0].is_training() || model[0].parameters()[0].requires_grad());
  EXPECT_TRUE(model[1].is_training());

  NamedTensors state = model.state_dict();
  state.set("1.bias", tensor({5.0}));
  model.load_state_dict(state);
  state.set("1.bias", tensor({6.0}));
  state.set("0.shift", zeros({16}));
  EXPECT_FAILS(model.load_state_dict(state), Error, "\"0.shift\" is frozen");
  EXPECT_EQ(model[1].parameters()[1].item<float>(), 5);
}

}  // namespace
}  // namespace weft
