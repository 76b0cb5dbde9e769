#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "support/expect.h"

namespace weft {
namespace {

using optim::Adam;
using optim::AdamW;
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

/// The steps of make_reference.py.
template <class Kind, class Options>
void expect_pytorchs_steps(const std::string& name, const Options& options) {
  const NamedTensors reference = load(WEFT_TESTS_DIR "/optim/reference.safetensors");
  for (const DType dtype : {float32, float64, float16, bfloat16}) {
    const std::string key = name + '/' + to_string(dtype);
    SCOPED_TRACE(key);
    const std::vector<Tensor> parameters = make_parameters(dtype);
    for (size_t i = 0; i < 3; ++i)
      parameters[i].copy_(part(reference.at("start"), i)).requires_grad_();

    Kind optimizer(parameters, options);
    for (int step = 0; step < 6; ++step) {
      const Tensor gradients = reference.at("gradients")[step].to(dtype);
      optimizer.zero_grad();
      for (size_t i = 0; i < (step == 0 || step == 2 ? 2 : 3); ++i) {
        parameters[i].set_grad(part(gradients, i));
      }
      if (step == 4) optimizer.set_lr(optimizer.lr() / 2);
      optimizer.step();
      EXPECT_IDENTICAL(parameters[0].grad(), part(gradients, 0));
    }
    for (size_t i = 0; i < 3; ++i) {
      EXPECT_CLOSE(parameters[i], part(reference.at(key), i), tolerance_after_steps(dtype));
    }
  }
}

TEST(Optimizer, SgdFollowsPyTorch) {
  const auto check = expect_pytorchs_steps<SGD, optim::SGDOptions>;
  check("sgd", {});
  check("sgd_decay", {.lr = 0.1, .weight_decay = 0.3});
  check("sgd_momentum", {.lr = 0.1, .momentum = 0.9});
  check("sgd_dampening", {.lr = 0.1, .momentum = 0.8, .dampening = 0.4, .weight_decay = 0.3});
  check("sgd_nesterov", {.lr = 0.1, .momentum = 0.8, .weight_decay = 0.3, .nesterov = true});
}

TEST(Optimizer, AdamFollowsPyTorch) {
  const auto check = expect_pytorchs_steps<Adam, optim::AdamOptions>;
  check("adam", {});
  check("adam_options", {.lr = 0.1, .betas = {0.7, 0.8}, .eps = 0.05, .weight_decay = 0.3});
}

TEST(Optimizer, AdamWFollowsPyTorch) {
  const auto check = expect_pytorchs_steps<AdamW, optim::AdamWOptions>;
  check("adamw", {});
  check("adamw_options", {.lr = 0.1, .betas = {0.7, 0.8}, .eps = 0.05, .weight_decay = 0.3});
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
  EXPECT_FAILS(Adam{w}.set_lr(-1), Error, "set_lr");
}

}  // namespace
}  // namespace weft
