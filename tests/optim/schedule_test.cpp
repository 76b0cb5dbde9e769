#include <optional>
#include <string>

#include "support/expect.h"
#include "support/source_file.h"

namespace weft::optim {
namespace {

Tensor reference(const std::string& name) {
  return load(test::source_file("optim/schedules.safetensors")).at(name);
}

SGD two_groups() {
  return SGD({{.params = {ones(1)}}, {.params = {ones(1)}, .lr = 0.2}}, {.lr = 0.5});
}

/// The steps of make_schedules.py. Twice on the way, new objects take over through state dicts.
void expect_pytorchs_rates(const std::string& name, const auto& make) {
  SCOPED_TRACE(name);
  const Tensor expected = reference(name);
  const Tensor metrics = reference("metrics");
  SGD sgd = two_groups();
  auto schedule = make(sgd);
  for (int step = 0; step < expected.size(0); ++step) {
    if (step == 2 || step == 13) {
      const NamedTensors rates = sgd.state_dict();
      const NamedTensors position = schedule.state_dict();
      sgd = two_groups();
      schedule = make(sgd);
      sgd.load_state_dict(rates);
      schedule.load_state_dict(position);
    }
    EXPECT_EQ(schedule.last_epoch(), step);
    for (size_t group = 0; group < 2; ++group) {
      EXPECT_NEAR(sgd.lr(group), expected[step][group].item<double>(), 1e-14) << "step " << step;
      EXPECT_EQ(schedule.get_last_lr().at(group), sgd.lr(group));
    }
    if (step == 7) sgd.set_lr(sgd.lr() / 2, 0);
    if constexpr (requires { schedule.step(); }) {
      schedule.step();
    } else {
      schedule.step(metrics[step].item<double>());
    }
  }
}

TEST(Schedule, DecaysFollowPyTorch) {
  expect_pytorchs_rates("step", [](SGD& o) { return StepLR(o, 5); });
  expect_pytorchs_rates("step_gamma", [](SGD& o) { return StepLR(o, 3, {.gamma = 0.7}); });
  expect_pytorchs_rates("exponential", [](SGD& o) { return ExponentialLR(o, 0.9); });
  expect_pytorchs_rates("cosine", [](SGD& o) { return CosineAnnealingLR(o, 20); });
  expect_pytorchs_rates("cosine_cycles",
                        [](SGD& o) { return CosineAnnealingLR(o, 5, {.eta_min = 0.01}); });
  expect_pytorchs_rates("lambda", [](SGD& o) {
    return LambdaLR(o, [](int64_t step) { return 1 / static_cast<double>(1 + step); });
  });
}

TEST(Schedule, WarmUpsFollowPyTorch) {
  expect_pytorchs_rates("linear", [](SGD& o) { return LinearLR(o); });
  expect_pytorchs_rates("linear_down", [](SGD& o) {
    return LinearLR(o, {.start_factor = 1, .end_factor = 0, .total_iters = 19});
  });
  expect_pytorchs_rates("warm_cosine", [](SGD& o) {
    return SequentialLR(
        o, {LinearLR(o, {.start_factor = 0.01, .total_iters = 4}), CosineAnnealingLR(o, 20)}, {4});
  });
  expect_pytorchs_rates("three_stages", [](SGD& o) {
    return SequentialLR(o, {LinearLR(o), ExponentialLR(o, 0.5), StepLR(o, 2)}, {3, 16});
  });
  expect_pytorchs_rates("no_warm_up", [](SGD& o) {
    return SequentialLR(o, {LinearLR(o), ExponentialLR(o, 0.5)}, {0});
  });
}

TEST(Schedule, NestsAndBorrowsStages) {
  expect_pytorchs_rates("three_stages", [](SGD& o) {
    return SequentialLR(
        o, {LinearLR(o), SequentialLR(o, {ExponentialLR(o, 0.5), StepLR(o, 2)}, {13})}, {3});
  });
  SGD sgd = two_groups();
  LinearLR first(sgd, {.start_factor = 0.5});
  ExponentialLR second(sgd, 0.25);
  SequentialLR schedule(sgd, {first, second}, {1});
  EXPECT_EQ(sgd.lr(), 0.25);
  schedule.step();
  schedule.step();
  EXPECT_EQ(sgd.lr(), 0.125);
}

TEST(Schedule, TwoThatAreBothSteppedCombine) {
  SGD sgd = two_groups();
  LinearLR warm_up(sgd);
  ExponentialLR decay(sgd, 0.9);
  const Tensor expected = reference("chained");
  for (int step = 0; step < expected.size(0); ++step) {
    EXPECT_NEAR(sgd.lr(1), expected[step][1].item<double>(), 1e-14);
    warm_up.step();
    decay.step();
  }
}

TEST(Schedule, PlateauFollowsPyTorch) {
  const auto check = [](const std::string& name, const ReduceLROnPlateauOptions& options) {
    expect_pytorchs_rates(name, [&](SGD& o) { return ReduceLROnPlateau(o, options); });
  };
  check("plateau", {.patience = 1});
  check("plateau_abs", {.factor = 0.5,
                        .patience = 1,
                        .threshold = 0.25,
                        .threshold_mode = optim::ThresholdMode::abs,
                        .cooldown = 2,
                        .min_lr = 0.05});
  check("plateau_max", {.mode = optim::PlateauMode::max,
                        .factor = 0.5,
                        .patience = 2,
                        .threshold = 0.05,
                        .eps = 0.04});
}

TEST(Schedule, SavedOptionsWin) {
  SGD sgd = two_groups();
  StepLR schedule(sgd, 100);
  schedule.load_state_dict(StepLR(sgd, 1, {.gamma = 0.5}).state_dict());
  schedule.step();
  EXPECT_EQ(sgd.lr(), 0.25);

  NamedTensors state = schedule.state_dict();
  state.set("last_epoch", tensor(9));
  state.set("step_size", tensor(0));
  EXPECT_FAILS(schedule.load_state_dict(state), Error, "step_size is 0");
  EXPECT_FAILS(schedule.load_state_dict(CosineAnnealingLR(sgd, 5).state_dict()), IndexError,
               "StepLR", "missing: step_size", "unexpected: T_max");
  EXPECT_EQ(schedule.last_epoch(), 1);
}

TEST(Schedule, CosineComesBackToARateOfZero) {
  for (int t_max = 1; t_max < 50; ++t_max) {
    SGD sgd({ones({1}).requires_grad_()}, {.lr = 0});
    CosineAnnealingLR schedule(sgd, t_max, {.eta_min = 1e-5});
    for (int step = 0; step < 2 * t_max; ++step) schedule.step();
    EXPECT_NEAR(sgd.lr(), 0, 1e-15) << t_max;
  }
}

TEST(Schedule, RefusesBadOptions) {
  SGD sgd = two_groups();
  SGD other = two_groups();
  EXPECT_FAILS(StepLR(sgd, 0), Error, "StepLR: step_size is 0");
  EXPECT_FAILS(ExponentialLR(sgd, -1), Error, "gamma is -1");
  EXPECT_FAILS(CosineAnnealingLR(sgd, 0), Error, "T_max is 0");
  EXPECT_FAILS(LinearLR(sgd, {.start_factor = 0}), Error, "start_factor is 0", "above 0");
  EXPECT_FAILS(LambdaLR(sgd, {}), Error, "empty function");
  EXPECT_FAILS(LambdaLR(sgd, [](int64_t /*step*/) { return -1; }), Error, "LambdaLR", "-0.5");
  EXPECT_FAILS(SequentialLR(sgd, {StepLR(sgd, 1)}, {3}), Error, "1 schedules and 1 milestones");
  EXPECT_FAILS(SequentialLR(sgd, {StepLR(other, 1)}, {}), Error, "another optimiser");
  EXPECT_FAILS(SequentialLR(sgd, {StepLR(sgd, 1), StepLR(sgd, 1), StepLR(sgd, 1)}, {5, 3}), Error,
               "must rise");
  EXPECT_FAILS(ReduceLROnPlateau(sgd, {.factor = 1}), Error, "factor is 1");
  EXPECT_EQ(sgd.lr(), 0.5);
}

}  // namespace
}  // namespace weft::optim
