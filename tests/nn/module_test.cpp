#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/expect.h"

namespace weft {
namespace {

using Keys = std::vector<std::string>;

Keys keys_of(const NamedTensors& tensors) {
  Keys keys;
  for (const auto& [name, value] : tensors) keys.push_back(name);
  return keys;
}

struct EveryMember : nn::Module {
  Tensor scale = ones({2}, {.requires_grad = true});
  Tensor mean = zeros({2});
  Tensor count = tensor(7);
  std::vector<nn::Linear> layers;
  std::optional<nn::Linear> absent, present = nn::Linear(1, 1, {.bias = false});
  std::unique_ptr<nn::Layer> null, head = std::make_unique<nn::Linear>(2, 1);

  EveryMember() { layers.emplace_back(2, 3); }

  void members(nn::Members& m) override {
    m("scale", scale).buffer("mean", mean).buffer("count", count)("layers", layers);
    m("absent", absent)("present", present)("null", null)("head", head);
  }
};

struct Tied : nn::Module {
  nn::Linear first{2, 2, {.bias = false}}, second{2, 2, {.bias = false}};

  Tied() { second.weight = first.weight; }
  void members(nn::Members& m) override { m("first", first)("second", second); }
};

static_assert(std::is_nothrow_move_constructible_v<nn::Linear>);
static_assert(!std::is_copy_constructible_v<nn::Linear> && !std::is_copy_assignable_v<Tied>);

TEST(NamedTensors, KeepsTheOrderOfInsertion) {
  NamedTensors tensors{{"z", tensor(1)}, {"a", tensor(2)}};
  tensors.set("m", tensor(3));
  tensors.set("z", tensor(4));
  EXPECT_EQ(keys_of(tensors), (Keys{"z", "a", "m"}));
  tensors.erase("a");
  EXPECT_EQ(keys_of(tensors), (Keys{"z", "m"}));
  EXPECT_EQ(tensors.at("z").item<int>(), 4);
  EXPECT_EQ(tensors.at("m").item<int>(), 3);
  EXPECT_FAILS(tensors.at("a"), IndexError, "\"a\"");
  EXPECT_FAILS(tensors.erase("b"), IndexError, "\"b\"");
  EXPECT_FAILS(NamedTensors({{"w", tensor(1)}, {"w", tensor(2)}}), IndexError, "\"w\"", "twice");
}

TEST(Module, GivesPyTorchsKeys) {
  const EveryMember net;
  EXPECT_EQ(keys_of(net.state_dict()),
            (Keys{"scale", "mean", "count", "layers.0.weight", "layers.0.bias", "present.weight",
                  "head.weight", "head.bias"}));
  EXPECT_EQ(keys_of(net.named_parameters()), (Keys{"scale", "layers.0.weight", "layers.0.bias",
                                                   "present.weight", "head.weight", "head.bias"}));
  EXPECT_EQ(net.parameters().size(), 6);
}

TEST(Module, ListsTheModulesInsideItByKind) {
  nn::Sequential net{nn::Linear(2, 3), nn::LeakyReLU(0.25)};
  net.append(nn::Sequential{nn::BatchNorm1d(3), nn::Linear(3, 4)});
  const std::vector<nn::Module*> all = net.modules();
  ASSERT_EQ(all.size(), 6);
  EXPECT_EQ(all[0], &net);
  EXPECT_EQ(all[3], &net[2]);
  EXPECT_EQ(all[2]->extra_repr(), "negative_slope=0.25");
  EXPECT_EQ(net.modules<nn::ChannelNorm>().at(0), all[4]);
  const std::vector<nn::Linear*> linears = net.modules<nn::Linear>();
  ASSERT_EQ(linears.size(), 2);
  EXPECT_EQ(Shape(linears[1]->in_features(), linears[1]->out_features()), Shape(3, 4));
}

TEST(Module, RefusesOneKeyForTwoMembers) {
  struct Mistaken : Tied {
    void members(nn::Members& m) override { m("fc", first)("fc", second); }
  };
  EXPECT_FAILS(Mistaken().parameters(), IndexError, "\"fc.weight\"");
}

TEST(Module, StateDictSharesElementsButNotHistory) {
  const EveryMember net;
  const Tensor scale = net.state_dict().at("scale");
  EXPECT_FALSE(scale.requires_grad());
  scale.fill_(3);
  EXPECT_IDENTICAL(net.scale, full({2}, 3.0));
}

TEST(Module, TiedWeightsStayTied) {
  Tied net;
  EXPECT_EQ(keys_of(net.named_parameters()), Keys{"first.weight"});
  EXPECT_EQ(keys_of(net.state_dict()), (Keys{"first.weight", "second.weight"}));
  net.to(float64);
  net.load_state_dict(Tied().state_dict());
  net.load_state_dict({{"second.weight", ones({2, 2})}});
  EXPECT_IDENTICAL(net.first.weight, ones({2, 2}, {.dtype = float64}));
  EXPECT_EQ(net.parameters().size(), 1);
}

TEST(Module, LoadsInPlace) {
  const nn::Linear source(3, 2);
  nn::Linear twin(3, 2);
  const Tensor handle = twin.weight;
  twin.load_state_dict(source.named_parameters());
  twin.load_state_dict(twin.state_dict());
  EXPECT_IDENTICAL(handle, source.weight);
  EXPECT_TRUE(handle.requires_grad() && handle.is_leaf());
  EXPECT_NE(handle.data<float>(), source.weight.data<float>());
}

TEST(Module, ListsEveryMisfitAndChangesNothing) {
  EveryMember net;
  NamedTensors state = EveryMember().state_dict();
  state.set("scale", zeros({2}));
  state.erase("mean");
  state.erase("head.bias");
  state.set("stray", ones({1}));
  EXPECT_FAILS(net.load_state_dict(state), IndexError, "missing: mean, head.bias",
               "unexpected: stray");
  state.set("head.weight", ones({1}));
  EXPECT_FAILS(net.load_state_dict(state), ShapeError, "missing: mean", "unexpected: stray",
               "head.weight is [1] but the module's is [1, 2]");
  EXPECT_FAILS(net.load_state_dict(state, {.strict = false}), ShapeError, "head.weight");
  state.set("head.weight", ones({1, 2}, {.device = Device::meta()}));
  EXPECT_FAILS(net.load_state_dict(state, {.strict = false}), DeviceError, "head.weight", "meta");
  state.set("head.weight", {});
  EXPECT_FAILS(net.load_state_dict(state, {.strict = false}), Error, "head.weight", "undefined");
  EXPECT_IDENTICAL(net.scale, ones({2}));

  state.erase("head.weight");
  const auto [missing, unexpected] = net.load_state_dict(state, {.strict = false});
  EXPECT_EQ(missing, (Keys{"mean", "head.weight", "head.bias"}));
  EXPECT_EQ(unexpected, Keys{"stray"});
  EXPECT_IDENTICAL(net.scale, zeros({2}));
}

TEST(Module, ConvertsFloatingTensorsAndTheirGradientsInPlace) {
  EveryMember net;
  const Tensor handle = net.scale;
  sum(net.scale * 2).backward();
  {
    const DeviceScope elsewhere(Device::meta());
    net.to(float64);
  }
  EXPECT_IDENTICAL(handle, ones({2}, {.dtype = float64}));
  EXPECT_EQ(net.mean.dtype(), float64);
  EXPECT_IDENTICAL(net.count, tensor(7));
  sum(net.scale).backward();
  EXPECT_IDENTICAL(handle.grad(), full({2}, 3, {.dtype = float64}));
  net.zero_grad();
  EXPECT_FALSE(handle.grad().defined());

  EXPECT_FAILS(net.to(int32), DTypeError, "int32");
  net.to(Device::meta(), float16);
  EXPECT_TRUE(net.count.device().is_meta());
  EXPECT_EQ(handle.dtype(), float16);
}

TEST(Module, ARefusedConversionChangesNothing) {
  nn::Sequential net{nn::Linear(1, 1), nn::Linear(1, 1, {.device = Device::meta()})};
  EXPECT_FAILS(net.to(Device::cpu(), float64), DeviceError, "1.weight");
  EXPECT_EQ(net.parameters()[0].dtype(), float32);
}

TEST(Module, BuiltOnMetaRunsDryAndThenLoads) {
  const nn::Linear source(3, 2);
  std::optional<nn::Linear> layer;
  {
    const DeviceScope dry(Device::meta());
    EXPECT_EQ(nn::Linear(1 << 20, 1 << 20)(ones({4, 1 << 20})).shape(), Shape(4, 1 << 20));
    layer.emplace(3, 2);
  }
  EXPECT_FAILS(layer->to(Device::cpu()), DeviceError, "\"weight\"", "load_state_dict");
  layer->load_state_dict(source.state_dict());
  EXPECT_IDENTICAL(layer->weight, source.weight);
  EXPECT_NE(layer->weight.data<const float>(), source.weight.data<float>());
  sum((*layer)(ones({1, 3}))).backward();
  EXPECT_IDENTICAL(layer->weight.grad(), ones({2, 3}));
}

TEST(Module, ModeReachesEveryModuleInside) {
  EveryMember net;
  EXPECT_TRUE(net.head->is_training());
  net.eval();
  EXPECT_FALSE(net.is_training() || net.layers[0].is_training() || net.head->is_training());
  net.train();
  EXPECT_TRUE(net.present->is_training());
}

/// With thousands of draws, the extremes come within 1% of the bound.
void expect_uniform_within(const Tensor& parameter, double bound) {
  EXPECT_TRUE(parameter.requires_grad() && parameter.is_leaf());
  for (const double extreme : {amax(parameter).item<double>(), -amin(parameter).item<double>()}) {
    EXPECT_LE(extreme, bound * (1 + 1e-6));
    EXPECT_GT(extreme, bound * 0.99);
  }
  const double variance = bound * bound / 3;
  EXPECT_NEAR(mean(parameter * parameter).item<double>(), variance, variance * 0.1);
}

TEST(Layers, StartAsPyTorchsDo) {
  manual_seed(0);
  const nn::Linear linear(25, 2000);
  EXPECT_EQ(linear.weight.shape(), Shape(2000, 25));
  expect_uniform_within(linear.weight, 1.0 / 5);
  expect_uniform_within(linear.bias, 1.0 / 5);

  const nn::Conv2d conv(12, 2000, {2, 3}, {.groups = 2, .dtype = float64});
  EXPECT_EQ(conv.weight.shape(), Shape(2000, 6, 2, 3));
  EXPECT_EQ(conv.bias.dtype(), float64);
  expect_uniform_within(conv.weight, 1.0 / 6);
  expect_uniform_within(conv.bias, 1.0 / 6);

  manual_seed(0);
  EXPECT_IDENTICAL(nn::Linear(25, 2000).weight, linear.weight);
  EXPECT_EQ(nn::Linear(0, 2).bias.to_vector<float>(), (std::vector<float>{0, 0}));
  EXPECT_FALSE(nn::Conv2d(1, 1, 1, {.bias = false}).bias.defined());
  EXPECT_TRUE(nn::Conv2d(1, 1, 1, {.device = Device::meta()}).bias.device().is_meta());
}

TEST(Layers, RefuseBadSizes) {
  EXPECT_FAILS(nn::Linear(-1, 2), ShapeError, "Linear", "-1");
  EXPECT_FAILS(nn::Linear(1, 2, {.dtype = int64}), DTypeError, "Linear", "int64");
  EXPECT_FAILS(nn::Conv2d(1, -2, 3), ShapeError, "Conv2d", "-2");
  EXPECT_FAILS(nn::Conv2d(1, 2, {3, 0}), ShapeError, "3 by 0");
  EXPECT_FAILS(nn::Conv2d(4, 3, 1, {.groups = 2}), ShapeError, "2 groups");
  EXPECT_FAILS(nn::Conv2d(4, 4, 1, {.groups = 0}), ShapeError, "0 groups");
}

TEST(Layers, PassTheirOptionsToTheOps) {
  nn::Sequential net{
      nn::Conv2d(4, 6, 3, {.stride = {1, 2}, .padding = 1, .dilation = 2, .groups = 2}), nn::ReLU(),
      nn::MaxPool2d(2, {.stride = 1}), nn::Flatten(), nn::Linear(108, 5)};
  const NamedTensors state = net.state_dict();
  EXPECT_EQ(keys_of(state), (Keys{"0.weight", "0.bias", "4.weight", "4.bias"}));

  const Tensor x = randn({2, 4, 9, 9});
  Tensor y = conv2d(x, state.at("0.weight"), state.at("0.bias"),
                    {.stride = {1, 2}, .padding = 1, .dilation = 2, .groups = 2});
  y = max_pool2d(relu(y), 2, {.stride = 1}).flatten(1);
  EXPECT_CLOSE(net(x), linear(y, state.at("4.weight"), state.at("4.bias")));
  EXPECT_EQ(nn::Flatten(0, 1)(x).shape(), Shape(8, 9, 9));
}

TEST(Layers, WriteOverADyingInputOnly) {
  nn::Sequential net{nn::ReLU(), nn::ReLU()};
  Tensor x = full({100}, -1.0);
  const float* const address = x.data<const float>();
  EXPECT_IDENTICAL(net(x), zeros({100}));
  EXPECT_IDENTICAL(x, full({100}, -1.0));
  const Tensor y = net(std::move(x));
  EXPECT_EQ(y.data<float>(), address);
}

TEST(Sequential, NestsThroughAppend) {
  const auto block = [] { return nn::Sequential{nn::Linear(1, 1, {.bias = false})}; };
  EXPECT_EQ(keys_of(nn::Sequential{block()}.state_dict()), Keys{"0.weight"});

  nn::Sequential net{block(), nn::ReLU()};
  net.append(block()).append(std::make_unique<nn::ReLU>());
  EXPECT_EQ(keys_of(net.state_dict()), (Keys{"0.0.weight", "2.0.weight"}));
  EXPECT_EQ(net.size(), 4);
  EXPECT_EQ(&net[-2], &net[2]);
  EXPECT_FAILS(net[4], IndexError, "4 layers");
  EXPECT_FAILS(net.append(nullptr), Error, "null");
  EXPECT_IDENTICAL(nn::Sequential()(ones({2})), ones({2}));
}

}  // namespace
}  // namespace weft
