// What happens to gradients between backward and the step: clipping, and the loss scaler.

#include <cmath>
#include <map>
#include <string>

#include "support/expect.h"
#include "support/source_file.h"

namespace weft {
namespace {

using nn::utils::clip_grad_norm_;
using nn::utils::clip_grad_value_;
using optim::GradScaler;
using optim::SGD;

Tensor reference(const std::string& name) {
  return load(test::source_file("optim/schedules.safetensors")).at(name);
}

Tensor with_gradient(const Tensor& gradient) {
  const Tensor parameter = zeros_like(gradient).requires_grad_();
  parameter.set_grad(gradient.clone());
  return parameter;
}

TEST(ClipGrad, NormFollowsPyTorch) {
  const auto check = [](const std::string& name, double max_norm, double norm_type) {
    for (const Device device : {Device::cpu(), Device::best()}) {
      const Tensor gradients = reference("gradients").to(device);
      const Tensor a = with_gradient(gradients.narrow(0, 0, 7));
      const Tensor b = with_gradient(gradients.narrow(0, 7, 3));
      const Tensor total = clip_grad_norm_({a, ones(4), b}, max_norm, {.norm_type = norm_type});
      EXPECT_CLOSE(cat({a.grad(), b.grad(), total.unsqueeze(0)}), reference(name)) << name;
    }
  };
  check("clip_1", 0.5, 1);
  check("clip_2", 0.5, 2);
  check("clip_3", 0.5, 3);
  check("clip_inf", 0.5, INFINITY);
  check("clip_loose", 100, 2);
}

TEST(ClipGrad, NormTakesAnyMixOfGradients) {
  EXPECT_EQ(clip_grad_norm_({ones(2)}, 1).item<float>(), 0);
  // The norm is past the range of float16.
  const Tensor half = with_gradient(full({4}, 60000, {.dtype = float16}));
  const Tensor wide = with_gradient(tensor({50000.0}, {.dtype = float64}).to(Device::best()));
  EXPECT_NEAR(clip_grad_norm_({half, wide, with_gradient(ones(0))}, 13).item<double>(), 130000, 1);
  EXPECT_NEAR(wide.grad().item<double>(), 5, 1e-4);
  EXPECT_NEAR(half.grad()[0].item<double>(), 6, 1e-2);
  const Tensor on_meta = with_gradient(ones(2, {.device = Device::meta()}));
  EXPECT_EQ(clip_grad_norm_({on_meta}, 1).device(), Device::meta());
}

TEST(ClipGrad, DoesNotHideDivergence) {
  const Tensor w = with_gradient(tensor({1.0, NAN}));
  EXPECT_FAILS(clip_grad_norm_({w}, 1, {.error_if_nonfinite = true}), AutogradError, "nan");
  EXPECT_IDENTICAL(w.grad(), tensor({1.0, NAN}));
  EXPECT_TRUE(std::isnan(clip_grad_norm_({w}, 1).item<float>()));
  EXPECT_FAILS(clip_grad_norm_({w}, -1), Error, "clip_grad_norm_", "-1");
}

TEST(ClipGrad, ValueClampsEachElement) {
  const Tensor w = with_gradient(tensor({-3.0, 0.25, INFINITY, NAN}));
  clip_grad_value_({w, ones(1)}, 0.5);
  EXPECT_IDENTICAL(w.grad(), tensor({-0.5, 0.25, 0.5, NAN}));
}

TEST(GradScaler, FollowsPyTorch) {
  const Tensor expected = reference("scaler");
  const std::map<int, double> overflows{{2, INFINITY}, {9, NAN}, {10, 1e37}};
  for (const Device device : {Device::cpu(), Device::best()}) {
    const Tensor w = ones({1}, {.device = device, .requires_grad = true});
    SGD sgd({w}, {.lr = 0.1, .momentum = 0.5});
    GradScaler scaler(
        {.init_scale = 1000, .growth_factor = 3, .backoff_factor = 0.3, .growth_interval = 3});
    for (int step = 0; step < expected.size(0); ++step) {
      if (step == 5) {
        const NamedTensors state = scaler.state_dict();
        scaler = GradScaler();
        scaler.load_state_dict(state);
      }
      sgd.zero_grad();
      scaler.scale(sum(w * w * (overflows.contains(step) ? overflows.at(step) : 1))).backward();
      EXPECT_EQ(scaler.step(sgd), !overflows.contains(step));
      scaler.update();
      EXPECT_NEAR(w.item<double>(), expected[step][0].item<double>(), 1e-6);
      EXPECT_EQ(scaler.get_scale(), expected[step][1].item<double>());
    }
  }
}

TEST(GradScaler, SavesGradientsThatFloat16WouldLose) {
  const auto gradient = [](bool enabled) {
    const Tensor w = ones({1, 1}, {.requires_grad = true});
    const SGD sgd({w});
    GradScaler scaler({.enabled = enabled});
    const Autocast autocast(float16);
    scaler.scale(sum(matmul(w, ones({1, 1}))) * 0x1p-30).backward();
    scaler.unscale_(sgd);
    return w.grad().item<double>();
  };
  EXPECT_EQ(gradient(false), 0);
  EXPECT_EQ(gradient(true), 0x1p-30);
}

TEST(GradScaler, SkipsOnlyTheOptimizerThatOverflowed) {
  const Tensor good = with_gradient(tensor({8.0}));
  const Tensor bad = with_gradient(tensor({1.0, -INFINITY}));
  SGD first({good}, {.lr = 1});
  SGD second({bad}, {.lr = 1});
  GradScaler scaler({.init_scale = 4});
  EXPECT_TRUE(scaler.step(first));
  EXPECT_FALSE(scaler.step(second));
  scaler.update();
  EXPECT_EQ(good.item<float>(), -2);
  EXPECT_IDENTICAL(bad, zeros(2));
  EXPECT_EQ(scaler.get_scale(), 2);
}

TEST(GradScaler, RefusesMistakes) {
  SGD sgd({with_gradient(ones(1))});
  GradScaler scaler;
  EXPECT_FAILS(scaler.update(), Error, "call step() first");
  scaler.unscale_(sgd);
  EXPECT_FAILS(scaler.unscale_(sgd), Error, "already unscaled");
  scaler.step(sgd);
  EXPECT_FAILS(scaler.step(sgd), Error, "already been stepped");
  EXPECT_FAILS(scaler.unscale_(SGD({ones(1)})), AutogradError, "no parameter has a gradient");
  EXPECT_FAILS(scaler.unscale_(SGD({with_gradient(ones(1, {.dtype = float16}))})), DTypeError,
               "float16");
  EXPECT_FAILS(GradScaler({.init_scale = 0}), Error, "scale is 0");
  EXPECT_FAILS(GradScaler({.growth_factor = 1}), Error, "growth_factor is 1");
}

}  // namespace
}  // namespace weft
