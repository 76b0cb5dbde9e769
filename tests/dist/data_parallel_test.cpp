#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "dist/ranks.h"

namespace weft::test {
namespace {

using namespace dist;

/// A bucket for every tensor or two.
constexpr DistributedDataParallelOptions small_buckets{.bucket_cap_mb = 1e-4};
constexpr Tolerance within_1e5{.absolute = 1e-5};

nn::Sequential mlp(int64_t hidden = 16) {
  return {nn::Linear(5, hidden), nn::Tanh(), nn::Linear(hidden, 3)};
}

/// Parameters "0", "1", ... of two elements each.
struct Weights : nn::Module {
  explicit Weights(int count) {
    for (int i = 0; i < count; ++i) all.push_back(ones({2}).requires_grad_());
  }
  void members(nn::Members& m) override {
    for (size_t i = 0; i < all.size(); ++i) m(std::to_string(i), all[i]);
    m.buffer("constant", constant);
  }

  std::vector<Tensor> all;
  Tensor constant;
};

void wrap(nn::Module& net, const DistributedDataParallelOptions& options = {}) {
  const DistributedDataParallel parallel(net, options);
}

double own_factor() { return get_rank() + 1; }
/// The mean of `own_factor()` over the ranks.
double mean_factor() { return (get_world_size() + 1) / 2.0; }

void expect_replicated(const nn::Module& net) {
  for (const auto& [name, value] : net.state_dict()) expect_same_on_all_ranks(value);
}

TEST(DataParallel, TwentyStepsMatchOneProcessWithTheSameGlobalBatch) {
  const auto train = [](bool in_parallel) {
    manual_seed(1);
    const data::TensorDataset examples{randn({120, 1, 6, 6}), randint(3, {120})};
    // Only rank 0's first weights and loader seed may count.
    manual_seed(in_parallel ? get_rank() : 0);
    nn::Sequential net{nn::Conv2d(1, 2, 2), nn::Tanh(), nn::Conv2d(2, 3, 2), nn::Flatten(),
                       nn::Linear(48, 3)};
    std::optional<DistributedDataParallel> parallel;
    if (in_parallel) parallel.emplace(net, small_buckets);
    data::Loader loader =
        in_parallel ? data::Loader(examples, 12 / get_world_size(), shard({.shuffle = true}))
                    : data::Loader(examples, 12, {.shuffle = true});
    optim::SGD sgd(net.parameters(), {.lr = 0.1, .momentum = 0.9});
    EXPECT_EQ(loader.size(), 10);
    for (int epoch = 0; epoch < 2; ++epoch) {
      for (const auto& batch : loader) {
        sgd.zero_grad();
        cross_entropy(net(batch[0]), batch[1]).backward();
        sgd.step();
      }
    }
    expect_replicated(net);
    return net.state_dict();
  };
  const NamedTensors alone = train(false);
  for (const auto& [name, value] : train(true)) EXPECT_CLOSE(value, alone.at(name), within_1e5);
}

TEST(DataParallel, AveragesParametersThatOnlySomeRanksUse) {
  Weights net(5);
  const DistributedDataParallel parallel(net, small_buckets);
  sum(net.all[get_rank()] * 6.0 + net.all[3] * own_factor()).backward();
  for (int i = 0; i < get_world_size(); ++i) {
    EXPECT_CLOSE(net.all[i].grad(), full({2}, 6.0 / get_world_size()));
  }
  EXPECT_CLOSE(net.all[3].grad(), full({2}, mean_factor()));
  EXPECT_FALSE(net.all[4].grad().defined());
}

TEST(DataParallel, AveragesTiedWeightsOnceAndLeavesOtherLeavesAlone) {
  Weights net(2);
  net.all[1] = net.all[0];
  const DistributedDataParallel parallel(net);
  const Tensor x = full({2}, own_factor()).requires_grad_();
  sum(net.all[1] * (net.all[0] * x)).backward();
  EXPECT_CLOSE(net.all[0].grad(), full({2}, 2 * mean_factor()));
  EXPECT_IDENTICAL(x.grad(), ones({2}));
}

TEST(DataParallel, TakesMixedDtypesLayoutsAndLaterChanges) {
  Weights net(4);
  net.all[0] = ones({2, 3, 4}).permute({2, 0, 1}).detach().requires_grad_();
  net.all[1] = ones({}, {.dtype = bfloat16, .requires_grad = true});
  net.all[2] = ones({0}, {.requires_grad = true});
  net.all[3].requires_grad_(false);
  const DistributedDataParallel parallel(net);
  const Tensor slopes = arange(24.0).view({4, 2, 3});
  const auto step = [&] {
    net.zero_grad();
    const Tensor loss = sum(net.all[0] * slopes) + net.all[1] + sum(net.all[2]) + sum(net.all[3]);
    (loss * own_factor()).backward();
  };
  step();
  EXPECT_CLOSE(net.all[0].grad(), slopes * mean_factor());
  EXPECT_EQ(net.all[0].grad().strides(), net.all[0].strides());
  EXPECT_EQ(net.all[1].grad().item<double>(), mean_factor());
  EXPECT_FALSE(net.all[3].grad().defined());

  net.to(float64);
  net.requires_grad_(true);
  step();
  EXPECT_CLOSE(net.all[3].grad(), full({2}, mean_factor(), {.dtype = float64}));
}

TEST(DataParallel, LeavesEachGradientOnSixteenBytes) {
  Weights net(6);
  for (int64_t i = 0; i < 6; ++i) {
    net.all[i] = ones(2 * i + 1, {.dtype = i < 3 ? float32 : bfloat16, .requires_grad = true});
  }
  const DistributedDataParallel parallel(net);
  Tensor loss = zeros({});
  for (const Tensor& weight : net.all) loss = loss + sum(weight);
  (loss * own_factor()).backward();
  for (const Tensor& weight : net.all) {
    const Tensor gradient = weight.grad();
    const void* const start = gradient.dtype() == float32
                                  ? static_cast<const void*>(gradient.data<float>())
                                  : gradient.data<BFloat16>();
    EXPECT_EQ(reinterpret_cast<uintptr_t>(start) % 16, 0);
    EXPECT_IDENTICAL(gradient, full_like(weight, mean_factor()));
  }
}

TEST(DataParallel, AccumulatesWithoutSendingUnderNoSync) {
  Weights net(2);
  const DistributedDataParallel parallel(net);
  {
    const auto local = parallel.no_sync();
    // The ranks need not even make the same number of passes.
    for (int i = 0; i <= get_rank(); ++i) sum(net.all[0] + net.all[1]).backward();
  }
  const Tensor held = net.all[0].grad();
  EXPECT_CLOSE(held, full({2}, own_factor()));

  const auto not_at_all = parallel.no_sync(false);
  sum(net.all[0] * own_factor()).backward();
  EXPECT_CLOSE(held, full({2}, 2 * mean_factor()));
  EXPECT_CLOSE(net.all[1].grad(), full({2}, mean_factor()));
  sum(net.all[0] * own_factor()).backward();
  EXPECT_CLOSE(net.all[0].grad(), full({2}, 3 * mean_factor()));
}

TEST(DataParallel, AveragesTwoModulesInOnePassWithCollectivesInHooks) {
  Weights first(1);
  Weights second(1);
  const DistributedDataParallel one(first);
  const DistributedDataParallel other(second);
  first.all[0].register_hook([](const Tensor& gradient) { return all_reduce(gradient); });
  sum(first.all[0] * own_factor() * second.all[0]).backward();
  EXPECT_CLOSE(first.all[0].grad(), full({2}, get_world_size() * mean_factor()));
  EXPECT_CLOSE(second.all[0].grad(), full({2}, mean_factor()));
}

TEST(DataParallel, KeepsBuffersAtThoseOfRankZero) {
  for (const bool broadcast_buffers : {true, false}) {
    nn::BatchNorm1d norm(2);
    norm.running_mean.fill_(get_rank());
    const DistributedDataParallel parallel(norm, {.broadcast_buffers = broadcast_buffers});
    EXPECT_IDENTICAL(norm.running_mean, zeros({2}));
    sum(norm(full({4, 2}, own_factor()))).backward();
    EXPECT_CLOSE(norm.running_mean, full({2}, 0.1 * (broadcast_buffers ? 1 : own_factor())));
  }
}

TEST(DataParallel, DoesNotRewriteABufferThatAGraphStillNeeds) {
  Weights net(1);
  net.constant = full({2}, 3.0);
  const DistributedDataParallel parallel(net);
  const Tensor loss = sum(net.all[0] * net.constant);
  loss.backward({.retain_graph = true});
  loss.backward();
  EXPECT_CLOSE(net.all[0].grad(), full({2}, 6.0));
}

TEST(DataParallel, DrawsOtherMasksOnEachRankFromOneState) {
  manual_seed(5);
  const Tensor alone = dropout(ones({99}));
  Weights net(1);
  const DistributedDataParallel parallel(net);
  // As a resumed run does.
  default_generator().set_state(Generator(5).get_state());
  const std::vector<Tensor> masks = all_gather(dropout(ones({99})));
  EXPECT_IDENTICAL(masks[0], alone);
  std::set<std::vector<float>> distinct;
  for (const Tensor& mask : masks) distinct.insert(mask.to_vector<float>());
  EXPECT_EQ(distinct.size(), masks.size());

  expect_same_on_all_ranks(default_generator().get_state());
  const data::Loader loader(data::TensorDataset(alone), 1, {.shuffle = true});
  expect_same_on_all_ranks(loader.state_dict().at("seed"));
}

TEST(DataParallel, NamesTheDifferenceBetweenModels) {
  const bool odd_one = get_rank() == 1;
  nn::Sequential wider = mlp(odd_one ? 17 : 16);
  EXPECT_FAILS(wrap(wider), Error, "rank 0 has parameter \"0.weight\"", "[16, 5]", "but rank 1",
               "[17, 5]");
  Weights longer(odd_one ? 3 : 2);
  EXPECT_FAILS(wrap(longer), Error, "rank 0 has nothing more", "\"2\"");
  Weights tied(2);
  if (odd_one) tied.all[1] = tied.all[0];
  EXPECT_FAILS(wrap(tied), Error, "\"1\"", "rank 1 has nothing more");

  Weights net(2);
  EXPECT_FAILS(wrap(net, {.bucket_cap_mb = -1}), Error, "bucket_cap_mb is -1");
  const DistributedDataParallel parallel(net);
  net.all[1].requires_grad_(!odd_one);
  EXPECT_FAILS(sum(net.all[0]).backward(), Error, "\"1\"", "without requires_grad");
  EXPECT_FALSE(net.all[0].grad().defined());
}

TEST(DataParallel, NoticesWeightsThatOnlyOneRankHasLoaded) {
  Weights net(2);
  const DistributedDataParallel parallel(net);
  net.all[1].detach().fill_(get_rank() == 0 ? 1.01 : 1);
  EXPECT_FAILS(sum(net.all[0]).backward(), Error, "rank 1 has other values in \"1\"");
  EXPECT_FALSE(net.all[0].grad().defined());
}

/// Rank 1 throws halfway through a pass, where the other ranks call `meanwhile`.
void expect_recovery_from_a_throw(void (*meanwhile)()) {
  Weights net(2);
  const DistributedDataParallel parallel(net, {.bucket_cap_mb = 0});
  const Tensor inner = net.all[0] * own_factor();
  inner.register_hook([&](const Tensor& /*gradient*/) {
    if (get_rank() == 1) throw Error("it has thrown in backward");
    meanwhile();
  });
  EXPECT_FAILS(sum(inner * net.all[1]).backward(), Error, "has thrown in backward");
  EXPECT_FALSE(net.all[0].grad().defined() || net.all[1].grad().defined());

  sum(net.all[1] * own_factor()).backward();
  EXPECT_CLOSE(net.all[1].grad(), full({2}, mean_factor()));
}

TEST(DataParallel, ChangesNoGradientOnAnyRankIfOneThrows) {
  expect_recovery_from_a_throw([] {});
}

TEST(DataParallelOnCpu, ChangesNoGradientIfOneThrowsWhileOthersAreInACollective) {
  expect_recovery_from_a_throw(barrier);
}

/// `fail_early` runs a pass in which rank 1 throws before the ranks have agreed on anything.
void expect_recovery_from(FunctionRef<void(Weights&)> fail_early) {
  Weights net(2);
  const DistributedDataParallel parallel(net, {.bucket_cap_mb = 0});
  fail_early(net);
  EXPECT_FALSE(net.all[0].grad().defined() || net.all[1].grad().defined());
  sum(net.all[1] * own_factor()).backward();
  EXPECT_CLOSE(net.all[1].grad(), full({2}, mean_factor()));
}

TEST(DataParallel, RecoversIfOneRankThrowsBeforeItsFirstDerivative) {
  expect_recovery_from([](Weights& net) {
    const Tensor loss = sum(net.all[0] * net.all[1]);
    loss.register_hook([](const Tensor& /*gradient*/) {
      if (get_rank() == 1) throw Error("it has thrown in backward");
    });
    EXPECT_FAILS(loss.backward(), Error, "has thrown in backward");
  });
}

TEST(DataParallel, RecoversIfOneRankCannotPlanItsBuckets) {
  for (const bool others_throw : {false, true}) {
    expect_recovery_from([&](Weights& net) {
      const Tensor loss = sum(net.all[0] * net.all[1]);
      loss.register_hook([&](const Tensor& /*gradient*/) {
        if (others_throw) throw Error("here too, rank 1 has thrown in backward");
      });
      if (get_rank() == 1) {
        net.constant = ones({2}, {.device = Device::meta()});
        EXPECT_FAILS(loss.backward(), DeviceError, "\"constant\" is on the meta device");
        net.constant = Tensor();
      } else {
        EXPECT_FAILS(loss.backward(), Error, "rank 1 has thrown in backward");
      }
    });
  }
}

TEST(DataParallelOnCpu, AForkedChildIsNoRank) {
  Weights net(1);
  const DistributedDataParallel parallel(net);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    sum(net.all[0] * own_factor()).backward();
    const bool is_local = identical(net.all[0].grad(), full({2}, own_factor()));
    std::_Exit(is_local && fails([] { barrier(); }, typeid(Error), {"barrier", "forked"}) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  sum(net.all[0] * own_factor()).backward();
  EXPECT_CLOSE(net.all[0].grad(), full({2}, mean_factor()));
}

TEST(DataParallel, ThrowsWhenARankSkipsAPassOrNestsOne) {
  Weights net(1);
  const DistributedDataParallel parallel(net);
  EXPECT_FAILS(get_rank() == 0 ? barrier() : sum(net.all[0]).backward(), Error,
               "rank 0 calls barrier, but rank 1 runs backward");

  const Tensor outer = sum(net.all[0]);
  outer.register_hook([&](const Tensor& /*gradient*/) {
    const EnableGrad recording;
    sum(net.all[0]).backward();
  });
  EXPECT_FAILS(outer.backward(), AutogradError, "one at a time");
}

TEST(DataParallelOnCpu, RefusesFrozenValuesThatDiffer) {
  Weights net(1);
  net.constant = full({2}, 1.0).freeze();
  EXPECT_NO_THROW(wrap(net));
  net.constant = full({2}, own_factor()).freeze();
  EXPECT_FAILS(wrap(net), Error, "values of \"constant\"");
}

TEST(DataParallelOnCpu, SendsABucketWhileBackwardIsStillRunning) {
  Weights net(2);
  const DistributedDataParallel parallel(net, {.bucket_cap_mb = 0});
  const Tensor early = net.all[0] * 2;
  const Tensor middle = early * 2;
  // By then the ranks are sure to have agreed that they are all in this pass.
  middle.register_hook([](const Tensor& /*gradient*/) { barrier(); });
  int64_t sent_early = 0;
  early.register_hook([&](const Tensor& /*gradient*/) {
    sent_early = traffic.scatters;
    EXPECT_FALSE(net.all[1].grad().defined());
  });
  traffic = {};
  sum(middle * net.all[1]).backward();
  EXPECT_EQ(sent_early, 1);
  EXPECT_EQ(traffic.scatters, 2);
}

}  // namespace
}  // namespace weft::test
