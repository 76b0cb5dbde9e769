#include <atomic>
#include <functional>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "support/expect.h"

namespace weft {
namespace {

/// A user's own data set: the numbers below `count`, and their doubles.
struct Numbers {
  size_t count;

  [[nodiscard]] size_t size() const { return count; }
  static std::vector<Tensor> get(const Tensor& indices) { return {indices, indices * tensor(2)}; }
};

using Batches = std::vector<std::vector<int>>;

Batches one_epoch(data::Loader& loader) {
  Batches batches;
  for (const auto& batch : loader) batches.push_back(batch[0].to_vector<int>());
  EXPECT_EQ(std::ssize(batches), loader.size());
  return batches;
}

Batches one_epoch(data::Loader&& loader) { return one_epoch(loader); }

TEST(Loader, CutsBatchesInOrder) {
  EXPECT_EQ(one_epoch({Numbers{5}, 2}), (Batches{{0, 1}, {2, 3}, {4}}));
  EXPECT_EQ(one_epoch({Numbers{5}, 2, {.drop_last = true}}), (Batches{{0, 1}, {2, 3}}));
  EXPECT_EQ(one_epoch({Numbers{2}, INT64_MAX}), (Batches{{0, 1}}));
  EXPECT_EQ(one_epoch({Numbers{2}, 3, {.drop_last = true}}), Batches{});
  EXPECT_EQ(one_epoch({Numbers{0}, 3, {.shuffle = true}}), Batches{});
  EXPECT_FAILS(data::Loader(Numbers{5}, 0), Error, "batch size is 0");
}

TEST(Loader, ShufflesEachEpochFromItsOwnGenerator) {
  const auto seeded = [](uint64_t seed) {
    manual_seed(seed);
    return data::Loader(Numbers{50}, 50, {.shuffle = true});
  };
  data::Loader loader = seeded(1);
  Batches first = one_epoch(loader);
  const Batches second = one_epoch(loader);
  EXPECT_NE(first, second);
  EXPECT_NE(one_epoch(seeded(2)), first);

  data::Loader twin = seeded(1);
  EXPECT_NE(one_epoch({Numbers{50}, 50, {.shuffle = true}}), first);
  EXPECT_EQ(one_epoch(twin), first);
  manual_seed(99);
  EXPECT_EQ(one_epoch(twin), second);

  std::ranges::sort(first[0]);
  EXPECT_EQ(first[0], arange(50).to_vector<int>());
}

TEST(Loader, KeepsImagesWithTheirLabels) {
  data::LabeledImages set{.images = arange(7, {.dtype = uint8}).view({7, 1, 1, 1}),
                          .labels = arange(7)};
  int64_t seen = 0;
  for (const auto& batch : data::Loader(set, 3, {.shuffle = true})) {
    EXPECT_IDENTICAL(batch[0].flatten().to(int64), batch[1]);
    seen += batch[1].numel();
  }
  EXPECT_EQ(seen, 7);
  set.labels = arange(6);
  EXPECT_FAILS(set.size(), ShapeError, "7 images but 6 labels");
}

TEST(Loader, OnlyItsOptionMovesData) {
  data::Loader moving(Numbers{4}, 2, {.device = Device::meta()});
  EXPECT_TRUE((*moving.begin())[1].device().is_meta());

  const DeviceScope elsewhere(Device::meta());
  data::Loader staying(Numbers{4}, 2, {.shuffle = true});
  EXPECT_TRUE((*staying.begin())[1].device().is_cpu());
  EXPECT_TRUE(default_device().is_meta());
}

TEST(Loader, TakesASeedOfItsOwn) {
  const Tensor before = default_generator().get_state();
  const auto order = [](uint64_t seed) {
    return one_epoch({Numbers{20}, 20, {.shuffle = true, .seed = seed}});
  };
  EXPECT_EQ(order(5), order(5));
  EXPECT_NE(order(5), order(6));
  EXPECT_IDENTICAL(default_generator().get_state(), before);
}

TEST(Loader, RefusesOptionsOutOfRange) {
  EXPECT_FAILS(data::Loader(Numbers{5}, 1, {.prefetch = -1}), Error, "prefetch is -1");
  EXPECT_FAILS(data::Loader(Numbers{5}, 1, {.rank = 2, .world_size = 2}), Error, "rank 2");
  EXPECT_FAILS(data::Loader(Numbers{5}, 1, {.world_size = 0}), Error, "world of 0");
  EXPECT_FAILS(data::Loader(Numbers{5}, 1, {.transforms = {nullptr}}), Error, "empty function");
}

/// Shuffles and augments 11 small images, whose pixels all differ.
data::Loader augmenting(int64_t batch_size, data::LoaderOptions options) {
  options.shuffle = true;
  options.transforms = {data::random_crop(3, {.padding = 1}), data::random_horizontal_flip()};
  return {data::TensorDataset{arange(99).view({11, 3, 3})}, batch_size, options};
}

/// What a user's loops see in three epochs: each batch, and a mark after each epoch. They save a
/// state after each of these.
struct Training {
  explicit Training(data::Loader loader) {
    const auto note = [&](std::vector<int> event) {
      events.push_back(std::move(event));
      states.push_back(loader.state_dict());
    };
    for (int64_t epoch = loader.epoch(); epoch < 3; ++epoch) {
      for (const auto& batch : loader) {
        EXPECT_EQ(loader.epoch(), epoch);
        note(batch[0].to_vector<int>());
      }
      note({static_cast<int>(epoch)});
    }
  }

  Batches events;
  std::vector<NamedTensors> states;
};

TEST(Loader, ResumesFromEveryPlaceWithOrWithoutPrefetch) {
  for (const bool drop_last : {false, true}) {
    const Training whole(augmenting(4, {.drop_last = drop_last, .seed = UINT64_MAX}));
    const Training ahead(
        augmenting(4, {.drop_last = drop_last, .prefetch = 2, .seed = UINT64_MAX}));
    ASSERT_EQ(whole.events.size(), drop_last ? 9U : 12U);
    ASSERT_EQ(ahead.events, whole.events);
    for (int stop = 0; stop < std::ssize(whole.events); ++stop) {
      for (const auto& [key, value] : whole.states[stop]) {
        EXPECT_IDENTICAL(ahead.states[stop].at(key), value) << key;
      }
      data::Loader resumed = augmenting(4, {.drop_last = drop_last, .prefetch = stop % 3});
      resumed.load_state_dict(whole.states[stop]);
      EXPECT_EQ(Training(std::move(resumed)).events,
                Batches(whole.events.begin() + stop + 1, whole.events.end()))
          << stop;
    }
  }
}

TEST(Loader, LeftEarlyEndsItsEpochInTheSavedStateToo) {
  for (const int prefetch : {0, 1, 8}) {
    data::Loader loader(Numbers{6}, 2, {.prefetch = prefetch});
    NamedTensors before_break;
    for ([[maybe_unused]] const auto& batch : loader) {
      before_break = loader.state_dict();
      break;
    }
    const NamedTensors after_break = loader.state_dict();
    EXPECT_EQ(loader.epoch(), 1);
    EXPECT_EQ(one_epoch(loader), (Batches{{0, 1}, {2, 3}, {4, 5}}));
    EXPECT_EQ(loader.epoch(), 2);

    loader.load_state_dict(after_break);
    EXPECT_EQ(loader.epoch(), 1);
    EXPECT_EQ(one_epoch(loader), (Batches{{0, 1}, {2, 3}, {4, 5}}));

    loader.load_state_dict(before_break);
    EXPECT_EQ(loader.epoch(), 0);
    EXPECT_IDENTICAL((*loader.begin())[0], tensor({2, 3}));
  }
}

TEST(Loader, PeeksAtTheNextBatchAndChangesNothing) {
  const Training whole(augmenting(4, {.seed = 1}));
  // Event 2 is an epoch's last batch, and event 3 is the mark after it.
  for (const auto& [stop, next] : {std::pair{0, 1}, {2, 4}, {3, 4}}) {
    data::Loader loader = augmenting(4, {.prefetch = 2});
    loader.load_state_dict(whole.states[stop]);
    EXPECT_EQ(loader.peek()[0].to_vector<int>(), whole.events[next]);
    EXPECT_EQ(Training(std::move(loader)).events,
              Batches(whole.events.begin() + stop + 1, whole.events.end()));
  }
  data::Loader moving(Numbers{2}, 2, {.device = Device::meta()});
  EXPECT_TRUE(moving.peek()[0].device().is_meta());
  const auto loop = moving.begin();
  EXPECT_FAILS(moving.peek(), Error, "is running");
  EXPECT_FAILS(data::Loader(Numbers{2}, 3, {.drop_last = true}).peek(), IndexError, "no batch");
}

TEST(Loader, DrawsASeedOnlyIfItNeedsOne) {
  const auto draws = [](const data::LoaderOptions& options) {
    const Tensor before = default_generator().get_state();
    const data::Loader loader(Numbers{4}, 2, options);
    return any(default_generator().get_state() != before).item<bool>();
  };
  EXPECT_FALSE(draws({}));
  EXPECT_TRUE(draws({.shuffle = true}));
  EXPECT_TRUE(draws({.transforms = {data::random_horizontal_flip()}}));
}

TEST(Loader, RollsBackInsideALoop) {
  data::Loader loader(Numbers{4}, 1, {.prefetch = 2});
  NamedTensors state;
  std::vector<int> seen;
  for (const auto& batch : loader) {
    seen.push_back(batch[0].item<int>());
    if (seen.size() == 1) state = loader.state_dict();
    if (seen.size() == 3) loader.load_state_dict(state);
  }
  EXPECT_EQ(seen, (std::vector{0, 1, 2, 1, 2, 3}));
}

TEST(Loader, LoopsNest) {
  data::Loader loader(Numbers{2}, 1, {.prefetch = 1});
  std::vector<int> pairs;
  for (const auto& outer : loader) {
    for (const auto& inner : loader) pairs.push_back((outer[0] * 10 + inner[0]).item<int>());
  }
  EXPECT_EQ(pairs, (std::vector{0, 1, 10, 11}));
}

TEST(Loader, RefusesAStateThatDoesNotFit) {
  data::Loader loader(Numbers{6}, 2);
  data::Loader larger(Numbers{7}, 2);
  loader.load_state_dict(larger.state_dict());
  const auto loop = larger.begin();
  NamedTensors state = larger.state_dict();
  EXPECT_FAILS(loader.load_state_dict(state), ShapeError, "7 examples", "has 6");
  state.set("position", tensor(8));
  EXPECT_FAILS(loader.load_state_dict(state), IndexError, "example 8 of 7");
  state.set("epoch", tensor(0.5));
  EXPECT_FAILS(loader.load_state_dict(state), ShapeError, "\"epoch\"", "float32");
  EXPECT_FAILS(loader.load_state_dict({}), IndexError, "\"seed\"");
  EXPECT_EQ(one_epoch(loader).size(), 3U);
}

TEST(Loader, GivesEachRankAnEqualShare) {
  const auto share = [](size_t count, int rank, bool drop_last = false) {
    return one_epoch({Numbers{count}, 2, {.drop_last = drop_last, .rank = rank, .world_size = 3}});
  };
  EXPECT_EQ(share(7, 0), (Batches{{0, 1}, {6}}));
  EXPECT_EQ(share(7, 1), (Batches{{2, 3}, {0}}));
  EXPECT_EQ(share(7, 2), (Batches{{4, 5}, {1}}));
  EXPECT_EQ(share(11, 2, true), (Batches{{4, 5}}));
  EXPECT_EQ(share(1, 2), (Batches{{0}}));
}

TEST(Loader, ResumesOnAnotherNumberOfRanks) {
  const Training single(augmenting(4, {.drop_last = true, .seed = 3}));
  std::vector<Training> ranks;
  for (const int rank : {0, 1}) {
    data::Loader loader = augmenting(2, {.drop_last = true, .rank = rank, .world_size = 2});
    loader.load_state_dict(single.states[0]);
    ranks.emplace_back(std::move(loader));
  }
  ASSERT_EQ(ranks[0].events.size(), single.events.size() - 1);
  for (size_t i = 0; i < ranks[0].events.size(); ++i) {
    std::vector<int> joined = ranks[0].events[i];
    const std::vector<int>& second = ranks[1].events[i];
    if (joined.size() > 1) joined.insert(joined.end(), second.begin(), second.end());
    EXPECT_EQ(joined, single.events[i + 1]);
    EXPECT_IDENTICAL(ranks[1].states[i].at("position"), single.states[i + 1].at("position"));
  }
}

TEST(Loader, UploadsTheSameBatchesWithPrefetch) {
  const Device gpu = Device::cuda();
  EXPECT_EQ(Training(augmenting(4, {.device = gpu, .prefetch = 2, .seed = 1})).events,
            Training(augmenting(4, {.seed = 1})).events);
  EXPECT_EQ((*augmenting(4, {.device = gpu, .prefetch = 2}).begin())[0].device(), gpu);
}

/// Calls a function before each batch.
struct Watched {
  std::function<void(int first)> watch;

  static int size() { return 100; }
  [[nodiscard]] std::vector<Tensor> get(const Tensor& indices) const {
    watch(indices[0].item<int>());
    return {indices};
  }
};

TEST(Loader, ThrowsAtTheBatchThatFailed) {
  for (const int prefetch : {0, 5}) {
    const auto fail_at_3 = [](int first) {
      if (first == 3) throw std::domain_error("bad example");
    };
    data::Loader loader(Watched{fail_at_3}, 1, {.prefetch = prefetch});
    int steps = 0;
    EXPECT_FAILS(for ([[maybe_unused]] const auto& batch : loader)++ steps, std::domain_error,
                 "bad example");
    EXPECT_EQ(steps, 3);
    EXPECT_EQ(loader.epoch(), 1);
    EXPECT_IDENTICAL(loader.state_dict().at("position"), tensor(0));
  }
}

TEST(Loader, PrefetchesSoFarOnAThreadInTheCallersModes) {
  std::atomic<int> made = 0;
  const auto watch = [&, caller = std::this_thread::get_id()](int /*first*/) {
    EXPECT_NE(std::this_thread::get_id(), caller);
    EXPECT_FALSE(is_grad_enabled());
    EXPECT_EQ(get_num_threads(), 1);
    ++made;
    made.notify_one();
  };
  const NoGrad no_grad;
  const ThreadLimit one_thread(1);
  {
    const auto first = data::Loader(Watched{watch}, 1, {.prefetch = 3}).begin();
    for (int seen = made; seen < 4; seen = made) made.wait(seen);
  }
  EXPECT_EQ(made, 4);
}

}  // namespace
}  // namespace weft
