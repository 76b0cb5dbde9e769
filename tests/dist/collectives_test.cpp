#include <cmath>
#include <cstdlib>
#include <functional>

#include "dist/ranks.h"

namespace weft::test {
namespace {

using namespace dist;

constexpr std::array dtypes{bool_, uint8,   int8,     int16,   int32,
                            int64, float16, bfloat16, float32, float64};

/// Small whole numbers, so that every dtype holds their sums and products exactly.
int64_t element(int rank, int64_t index, DType dtype) {
  return ((index * (rank + 2)) + (index / 7) + rank) % (dtype == bool_ ? 2 : 5);
}

Tensor tabulated(const Shape& shape, DType dtype, const std::function<double(int64_t)>& value) {
  std::vector<double> values(empty(shape, {.device = Device::meta()}).numel());
  for (size_t i = 0; i < values.size(); ++i) values[i] = value(static_cast<int64_t>(i));
  return tensor(values, shape, {.dtype = float64}).to(dtype);
}

Tensor sample(int rank, const Shape& shape, DType dtype) {
  return tabulated(shape, dtype, [&](int64_t i) { return element(rank, i, dtype); });
}

Tensor by_plain_loop(ReduceOp op, const Shape& shape, DType dtype) {
  return tabulated(shape, dtype, [&](int64_t i) {
    int64_t total = element(0, i, dtype);
    for (int rank = 1; rank < get_world_size(); ++rank) {
      const int64_t next = element(rank, i, dtype);
      if (op == ReduceOp::sum || op == ReduceOp::avg) total += next;
      if (op == ReduceOp::product) total *= next;
      if (op == ReduceOp::min) total = std::min(total, next);
      if (op == ReduceOp::max) total = std::max(total, next);
    }
    return static_cast<double>(total) / (op == ReduceOp::avg ? get_world_size() : 1);
  });
}

int last_rank() { return get_world_size() - 1; }

TEST(Collectives, ReduceEveryDtypeInEveryWay) {
  using enum ReduceOp;
  for (const DType dtype : dtypes) {
    for (const ReduceOp op : {sum, avg, product, min, max}) {
      if (op == avg && !is_floating_point(dtype)) continue;
      for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{2}, Shape{3, 347}}) {
        SCOPED_TRACE(to_string(dtype) + to_string(shape) + std::to_string(static_cast<int>(op)));
        const Tensor x = sample(get_rank(), shape, dtype);
        all_reduce(x, op);
        EXPECT_CLOSE(x, by_plain_loop(op, shape, dtype));
      }
    }
  }
}

TEST(Collectives, BroadcastAndGatherEveryDtype) {
  for (const DType dtype : dtypes) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{2}, Shape{3, 347}}) {
      const Tensor x = sample(get_rank(), shape, dtype);
      const std::vector<Tensor> all = all_gather(x);
      broadcast(x, last_rank());
      EXPECT_IDENTICAL(x, sample(last_rank(), shape, dtype));
      ASSERT_EQ(all.size(), get_world_size());
      for (int rank = 0; rank < get_world_size(); ++rank) {
        EXPECT_IDENTICAL(all[rank], sample(rank, shape, dtype));
      }
    }
  }
}

TEST(Collectives, TakeAnotherLayoutOnEachRank) {
  for (int turn = 0; turn < 3; ++turn) {
    const Tensor room = full({40, 40}, -1.0);
    const std::array layouts{room.view({-1}).narrow(0, 3, 300).view({20, 15}),
                             room.narrow(0, 0, 15).narrow(1, 0, 20).transpose(0, 1),
                             room[{Slice(0, 40, 2), Slice(1, 31, 2)}]};
    const Tensor& x = layouts[(get_rank() + turn) % 3];

    x.copy_(sample(get_rank(), x.shape(), float32));
    EXPECT_IDENTICAL(all_gather(x).back(), sample(last_rank(), x.shape(), float32));
    EXPECT_IDENTICAL(all_reduce(x), by_plain_loop(ReduceOp::sum, x.shape(), float32));
    x.copy_(sample(get_rank(), x.shape(), float32));
    EXPECT_IDENTICAL(broadcast(x, 1), sample(1, x.shape(), float32));
    EXPECT_EQ(sum(room == -1).item<int>(), 1600 - 300);
  }
  const Tensor repeated = full({1}, get_rank()).expand({4});
  EXPECT_IDENTICAL(all_gather(repeated)[1], full({4}, 1));
}

TEST(Collectives, LeaveTheSameBitsOnEveryRank) {
  Generator own(get_rank());
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    expect_same_on_all_ranks(all_reduce(randn({999}, {.generator = &own}).to(dtype)));
  }
}

TEST(Collectives, AverageHalvesWithoutOverflow) {
  const Tensor large = full({5}, 60000, {.dtype = float16});
  EXPECT_IDENTICAL(all_reduce(large.clone(), ReduceOp::avg), large);
}

TEST(Collectives, LetNanWinFromAnyRank) {
  for (const ReduceOp op : {ReduceOp::min, ReduceOp::max}) {
    const Tensor x = tabulated({4}, float32, [](int64_t i) { return i == get_rank() ? NAN : 1; });
    EXPECT_IDENTICAL(isnan(all_reduce(x, op)), arange(4) < get_world_size());
  }
}

TEST(Collectives, CountAsWritesButAreNotRecorded) {
  const Tensor weight = full({3}, 1.0 + get_rank()).requires_grad_();
  const Tensor loss = sum(weight * weight);
  all_reduce(weight, ReduceOp::min);
  EXPECT_TRUE(weight.is_leaf());
  EXPECT_IDENTICAL(weight.detach(), ones({3}));
  EXPECT_FAILS(loss.backward(), AutogradError, "written in place");
}

TEST(Collectives, PassMetaTensorsThrough) {
  const Tensor x = empty({2, 3}, {.device = Device::meta()});
  EXPECT_EQ(all_gather(broadcast(all_reduce(x), 0)).back().shape(), x.shape());
}

TEST(Collectives, RefuseBadArguments) {
  EXPECT_FAILS(all_reduce(Tensor()), Error, "all_reduce", "undefined");
  EXPECT_FAILS(all_reduce(arange(3), ReduceOp::avg), DTypeError, "cannot average int64");
  EXPECT_FAILS(all_reduce(ones({3}).freeze()), Error, "all_reduce", "read-only");
  EXPECT_FAILS(all_reduce(ones({1}).expand({3})), ShapeError, "share memory");
  EXPECT_FAILS(broadcast(ones({3}), get_world_size()), IndexError, "src is");
  EXPECT_FAILS(broadcast(ones({3}), -1), IndexError, "src is -1");
  EXPECT_FAILS(init_process_group(), Error, "already");
}

TEST(Collectives, ThrowOnEveryRankWhenOneIsOutOfStep) {
  const bool odd_one = get_rank() == last_rank();
  const std::string culprit = "but rank " + std::to_string(last_rank());
  EXPECT_FAILS(all_reduce(ones({odd_one ? 4 : 3})), Error, "float32 [3]", culprit, "float32 [4]");
  EXPECT_FAILS(all_gather(ones({3}).to(odd_one ? int32 : float32)), Error, culprit, "int32");
  EXPECT_FAILS(broadcast(ones({3}), odd_one ? 1 : 0), Error, "from rank 0", "from rank 1");
  EXPECT_FAILS(odd_one ? barrier() : void(all_reduce(ones({3}))), Error, "calls barrier");
  EXPECT_EQ(all_reduce(ones({})).item<int>(), get_world_size());
}

TEST(Collectives, KnowTheirPlaceOnTheMachine) {
  EXPECT_EQ(get_local_rank(), get_rank());
  EXPECT_IDENTICAL(stack(all_gather(tensor(get_rank()))), arange(get_world_size()));
  if (default_device().is_cpu()) return;
  EXPECT_EQ(local_device(), Device::cuda(get_rank()));
  EXPECT_EQ(all_reduce(ones({})).item<int>(), get_world_size());
  EXPECT_FAILS(all_reduce(ones({}).to(Device::cuda(get_rank() ^ 1))), DeviceError, "one GPU");
}

TEST(CollectivesOnCpu, GiveMpiNoMoreThanAChunkAtATime) {
  traffic = {};
  const Tensor x = sample(get_rank(), {2501}, float32);
  all_reduce(x);
  EXPECT_EQ(traffic.scatters, 11);
  all_gather(broadcast(x, 0));
  EXPECT_EQ(traffic.largest_bytes, chunk_bytes);
}

TEST(CollectivesOnCpu, AddInTheOrderOfTheRanks) {
  const auto draws = [](int rank) {
    Generator generator(rank);
    return randn({999}, {.generator = &generator});
  };
  Tensor expected = draws(0);
  for (int rank = 1; rank < get_world_size(); ++rank) expected += draws(rank);
  EXPECT_IDENTICAL(all_reduce(draws(get_rank())), expected);
}

TEST(HugeOnCpu, CollectivesPassTwoToTheThirtyOneElements) {
  if (std::getenv("WEFT_HUGE_TESTS") == nullptr || get_world_size() != 2) {
    GTEST_SKIP() << "it needs 2 ranks with 6 GiB each; set WEFT_HUGE_TESTS=1 to run it";
  }
  destroy_process_group();
  init_process_group();
  constexpr int64_t count = (int64_t{1} << 31) + 5;
  const auto holds = [](const Tensor& x, int most, int last) {
    const Tensor front = x.narrow(0, 0, count - 1);
    return amin(front).item<int>() == most && amax(front).item<int>() == most &&
           x[-1].item<int>() == last;
  };
  const Tensor x = full({count}, 1 + get_rank(), {.dtype = uint8});
  x[-1].fill_(10 + get_rank());
  EXPECT_TRUE(holds(all_gather(x)[1], 2, 11));
  EXPECT_TRUE(holds(all_reduce(x), 3, 21));
  if (get_rank() == 0) x.zero_();
  EXPECT_TRUE(holds(broadcast(x, 1), 3, 21));
  destroy_process_group();
  init_process_group({.chunk_bytes = chunk_bytes});
}

}  // namespace
}  // namespace weft::test
