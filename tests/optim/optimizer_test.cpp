#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "support/expect.h"
#include "support/source_file.h"

namespace weft {
namespace {

using optim::Adam;
using optim::AdamW;
using optim::ParamGroup;
using optim::RMSprop;
using optim::SGD;

/// A vector with a SIMD tail, a transposed matrix, and every other element of a vector.
std::vector<Tensor> make_parameters(DType dtype) {
  return {empty({37}, {.dtype = dtype}), empty({5, 3}, {.dtype = dtype}).transpose(0, 1).detach(),
          empty({8}, {.dtype = dtype})[Slice({}, {}, 2)].detach()};
}

/// The part of a flat reference tensor that belongs to parameter `i`.
Tensor part(const Tensor& flat, size_t i) {
  const std::array parts{flat.narrow(0, 0, 37), flat.narrow(0, 37, 15).view({3, 5}),
                         flat.narrow(0, 52, 4)};
  return parts.at(i).clone();
}

/// PyTorch rounds to a half type after each operation, and the fused step only once.
test::Tolerance tolerance_after_steps(DType dtype) {
  if (dtype == float16) return {.relative = 2e-3, .absolute = 2e-3};
  if (dtype == bfloat16) return {.relative = 1.6e-2, .absolute = 1.6e-2};
  return test::tolerance_of(dtype);
}

/// The steps of make_reference.py. Halfway, a new optimiser takes over through a state dict.
template <class Kind, class Options>
void expect_grouped_steps(const std::string& name, const Options& options,
                          std::optional<ParamGroup> second_group) {
  const NamedTensors reference = load(test::source_file("optim/reference.safetensors"));
  for (const DType dtype : {float32, float64, float16, bfloat16}) {
    const std::string key = name + '/' + to_string(dtype);
    SCOPED_TRACE(key);
    const std::vector<Tensor> parameters = make_parameters(dtype);
    for (size_t i = 0; i < 3; ++i)
      parameters[i].copy_(part(reference.at("start"), i)).requires_grad_();

    std::vector<ParamGroup> plain{{.params = parameters}};
    if (second_group)
      plain = {{.params = {parameters[0]}}, {.params = {parameters[1], parameters[2]}}};
    std::vector<ParamGroup> groups = plain;
    if (second_group) {
      second_group->params = plain[1].params;
      groups[1] = *second_group;
    }

    Kind optimizer(groups, options);
    for (int step = 0; step < 6; ++step) {
      if (step == 3) {
        const NamedTensors state = optimizer.state_dict();
        optimizer = Kind(plain);
        optimizer.load_state_dict(state);
      }
      const Tensor gradients = reference.at("gradients")[step].to(dtype);
      optimizer.zero_grad();
      for (size_t i = 0; i < (step == 0 || step == 2 ? 2 : 3); ++i) {
        parameters[i].set_grad(part(gradients, i));
      }
      if (step == 4) optimizer.set_lr(optimizer.lr() / 2, 0);
      optimizer.step();
      EXPECT_IDENTICAL(parameters[0].grad(), part(gradients, 0));
    }
    for (size_t i = 0; i < 3; ++i) {
      EXPECT_CLOSE(parameters[i], part(reference.at(key), i), tolerance_after_steps(dtype));
    }
  }
}

template <class Kind, class Options>
void expect_pytorchs_steps(const std::string& name, const Options& options) {
  expect_grouped_steps<Kind>(name, options, {});
}

TEST(Optimizer, SgdFollowsPyTorch) {
  const auto check = expect_pytorchs_steps<SGD, optim::SGDOptions>;
  check("sgd", {});
  check("sgd_decay", {.lr = 0.1, .weight_decay = 0.3});
  check("sgd_momentum", {.lr = 0.1, .momentum = 0.9});
  check("sgd_dampening", {.lr = 0.1, .momentum = 0.8, .dampening = 0.4, .weight_decay = 0.3});
  check("sgd_maximize", {.lr = 0.1, .momentum = 0.8, .weight_decay = 0.3, .maximize = true});
  check("sgd_nesterov", {.lr = 0.1, .momentum = 0.8, .weight_decay = 0.3, .nesterov = true});
}

TEST(Optimizer, AdamFollowsPyTorch) {
  const auto check = expect_pytorchs_steps<Adam, optim::AdamOptions>;
  check("adam", {});
  check("adam_amsgrad",
        {.lr = 0.1, .betas = {0.7, 0.8}, .eps = 0.05, .weight_decay = 0.3, .amsgrad = true});
  check("adam_options", {.lr = 0.1, .betas = {0.7, 0.8}, .eps = 0.05, .weight_decay = 0.3});
}

TEST(Optimizer, AdamWFollowsPyTorch) {
  const auto check = expect_pytorchs_steps<AdamW, optim::AdamWOptions>;
  check("adamw", {});
  check("adamw_amsgrad", {.lr = 0.1,
                          .betas = {0.7, 0.8},
                          .eps = 0.05,
                          .weight_decay = 0.3,
                          .amsgrad = true,
                          .maximize = true});
  check("adamw_options", {.lr = 0.1, .betas = {0.7, 0.8}, .eps = 0.05, .weight_decay = 0.3});
}

TEST(Optimizer, RmspropFollowsPyTorch) {
  const auto check = expect_pytorchs_steps<RMSprop, optim::RMSpropOptions>;
  check("rmsprop", {});
  check("rmsprop_maximize", {.weight_decay = 0.3, .maximize = true});
  check("rmsprop_momentum", {.alpha = 0.8, .eps = 0.05, .momentum = 0.7});
  check("rmsprop_centered", {.alpha = 0.8, .eps = 0.05, .centered = true});
  check("rmsprop_all", {.alpha = 0.7, .weight_decay = 0.3, .momentum = 0.5, .centered = true});
}

TEST(Optimizer, GroupsFollowPyTorch) {
  expect_grouped_steps<SGD, optim::SGDOptions>("sgd_groups",
                                               {.lr = 0.1, .momentum = 0.8, .weight_decay = 0.3},
                                               ParamGroup{.lr = 0.05, .nesterov = true});
  expect_grouped_steps<Adam, optim::AdamOptions>(
      "adam_groups",
      {.lr = 0.1, .betas = {0.7, 0.8}, .eps = 0.05, .weight_decay = 0.3, .amsgrad = true},
      ParamGroup{.amsgrad = false, .maximize = true});
  expect_grouped_steps<AdamW, optim::AdamWOptions>(
      "adamw_groups", {.lr = 0.1, .betas = {0.7, 0.8}, .eps = 0.05, .weight_decay = 0.3},
      ParamGroup{.betas = {{0.5, 0.6}}, .weight_decay = 0});
  expect_grouped_steps<RMSprop, optim::RMSpropOptions>(
      "rmsprop_groups", {.lr = 0.02, .alpha = 0.8}, ParamGroup{.momentum = 0.5, .centered = true});
}

TEST(Optimizer, GroupsAreWrittenInBraces) {
  const nn::Linear a(2, 2);
  const nn::Linear b(2, 2);
  EXPECT_EQ(SGD({{.params = a.parameters()}}, {.lr = 0.5}).lr(), 0.5);
  EXPECT_EQ(SGD({{.params = {a.weight}}, {.params = {a.bias}}}).param_groups().size(), 2);
  EXPECT_EQ(SGD({a.weight, a.bias}).param_groups().size(), 1);
  AdamW adamw({{.params = a.parameters(), .lr = 0.25}, {.params = {b.bias}, .weight_decay = 0}},
              {.lr = 0.5});
  adamw.add_param_group({.params = {b.weight}});
  EXPECT_EQ(adamw.lr(0), 0.25);
  EXPECT_EQ(adamw.lr(1), 0.5);
  EXPECT_EQ(adamw.param_groups()[2].weight_decay, 0.01);
  adamw.set_lr(2);
  EXPECT_EQ(adamw.lr(0) + adamw.lr(1) + adamw.lr(2), 6);

  EXPECT_FAILS(adamw.add_param_group({.params = {a.bias}}), Error, "1 and 4 are the same");
  EXPECT_FAILS(adamw.add_param_group({.momentum = 0.9}), Error, "AdamW", "group 3", "momentum");
  EXPECT_FAILS(adamw.add_param_group({.eps = -1}), Error, "eps is -1");
  EXPECT_FAILS(adamw.set_lr(1, 3), IndexError, "group 3");
  EXPECT_EQ(adamw.parameters().size(), 4);
}

TEST(Optimizer, KeepsNoStateForWeightsThatAreNotTrained) {
  nn::Sequential net{nn::Linear(2, 2), nn::Linear(2, 1)};
  Adam adam(net.parameters());
  sum(net(ones({2}))).backward();
  net[0].requires_grad_(false);
  const Tensor before = net.parameters()[0].clone();
  adam.step();
  EXPECT_IDENTICAL(net.parameters()[0], before);
  EXPECT_FALSE(adam.state_dict().contains("state.0.exp_avg"));
  EXPECT_TRUE(adam.state_dict().contains("state.2.exp_avg"));
}

TEST(Optimizer, RefusesAStateThatDoesNotFit) {
  const auto trained = [](const Shape& shape) {
    const Tensor w = ones(shape, {.requires_grad = true});
    Adam adam({w}, {.lr = 0.5});
    sum(w).backward();
    adam.step();
    return adam.state_dict();
  };
  const Tensor w = ones({2}, {.requires_grad = true});
  Adam adam({w});
  EXPECT_FAILS(adam.load_state_dict(trained({3})), ShapeError, "state.0.exp_avg is [3]", "[2]");
  EXPECT_FAILS(AdamW({w}).load_state_dict(trained({2})), IndexError, "kind.AdamW", "kind.Adam");
  EXPECT_FAILS(Adam({w, ones({2})}).load_state_dict(trained({2})), ShapeError, "params is [1]");

  NamedTensors state = trained({2});
  state.erase("state.0.exp_avg_sq");
  EXPECT_FAILS(adam.load_state_dict(state), IndexError, "missing: state.0.exp_avg_sq");
  state = trained({2});
  state.set("param_groups.0.eps", tensor(-1.0));
  EXPECT_FAILS(adam.load_state_dict(state), Error, "eps is -1");
  // It would overflow at the second step.
  state = trained({2});
  state.set("state.0.step", tensor(INT64_MAX - 1));
  EXPECT_FAILS(adam.load_state_dict(state), Error, "not a count of steps");
  EXPECT_EQ(adam.lr(), 1e-3);
  EXPECT_FALSE(adam.state_dict().contains("state.0.step"));
}

TEST(Optimizer, StateFollowsAConvertedModule) {
  nn::Linear layer(1, 1, {.bias = false});
  layer.load_state_dict({{"weight", zeros({1, 1})}});
  SGD sgd(layer.parameters(), {.lr = 1, .momentum = 0.5});
  sum(layer.weight).backward();
  sgd.step();
  layer.to(float64);
  sgd.step();
  EXPECT_IDENTICAL(layer.weight, tensor({{-2.5}}, {.dtype = float64}));

  layer.to(Device::meta());
  sgd.step();
  EXPECT_EQ(sgd.parameters()[0].device(), Device::meta());
}

TEST(Optimizer, TakesMixedDevicesAndDtypes) {
  const std::vector parameters{ones({2}), ones({2}, {.device = Device::meta()}),
                               ones({}, {.dtype = float64}), ones({0})};
  for (const Tensor& parameter : parameters)
    parameter.requires_grad_().set_grad(ones_like(parameter));
  Adam adam(parameters, {.lr = 0.25, .eps = 0});
  const DeviceScope elsewhere(Device::meta());
  adam.step();
  // Adam's first step is the rate times the gradient's sign.
  EXPECT_NEAR(parameters[0][1].item<double>(), 0.75, 1e-6);
  EXPECT_NEAR(parameters[2].item<double>(), 0.75, 1e-12);
}

TEST(Optimizer, StepInvalidatesGraphsThatSavedAParameter) {
  const Tensor w = ones({2}, {.requires_grad = true});
  const Tensor loss = sum(w * w);
  loss.backward({.retain_graph = true});
  SGD({w}).step();
  EXPECT_TRUE(w.is_leaf());
  EXPECT_THROW(loss.backward(), AutogradError);
}

TEST(Optimizer, RefusesBadParameters) {
  const Tensor w = ones({2}, {.requires_grad = true});
  EXPECT_FAILS(SGD(std::vector<Tensor>()), Error, "SGD", "no parameters");
  EXPECT_FAILS(Adam({w, ones({1}), w}), Error, "Adam", "0 and 2 are the same");
  EXPECT_FAILS(AdamW({w, w * 2}), AutogradError, "AdamW", "parameter 1", "leaf");
  EXPECT_FAILS(SGD({w, Tensor()}), Error, "SGD", "undefined");
}

TEST(Optimizer, RefusesBadOptions) {
  const std::vector w{ones({2}, {.requires_grad = true})};
  EXPECT_FAILS(SGD(w, {.lr = -1}), Error, "SGD: lr is -1");
  EXPECT_FAILS(SGD(w, {.lr = NAN}), Error, "lr is nan");
  EXPECT_FAILS(SGD(w, {.momentum = -0.5}), Error, "momentum is -0.5");
  EXPECT_FAILS(SGD(w, {.weight_decay = -1}), Error, "weight_decay");
  EXPECT_FAILS(SGD(w, {.nesterov = true}), Error, "nesterov");
  EXPECT_FAILS(SGD(w, {.momentum = 0.9, .dampening = 0.1, .nesterov = true}), Error, "nesterov");
  EXPECT_FAILS(Adam(w, {.betas = {1, 0.9}}), Error, "betas");
  EXPECT_FAILS(Adam(w, {.betas = {0.9, -0.1}}), Error, "betas");
  EXPECT_FAILS(Adam(w, {.eps = -1}), Error, "Adam: eps");
  EXPECT_FAILS(AdamW(w, {.weight_decay = -1}), Error, "AdamW: weight_decay");
  EXPECT_FAILS(RMSprop(w, {.alpha = -1}), Error, "RMSprop: alpha");
  EXPECT_FAILS(Adam{w}.set_lr(-1), Error, "set_lr");
}

}  // namespace
}  // namespace weft
