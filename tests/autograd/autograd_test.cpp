#include <pthread.h>

#include <thread>

#include "support/expect.h"

namespace weft::test {
namespace {

Tensor leaf(const detail::Nested& values) { return tensor(values, {.requires_grad = true}); }

TEST(Backward, AddsToGradUntilItIsDropped) {
  const Tensor x = leaf({1.0, 2.0});
  EXPECT_FALSE(x.grad().defined());
  sum(x * x).backward();
  (3 * x).backward(tensor({1.0, 10.0}));
  EXPECT_IDENTICAL(x.grad(), tensor({5.0, 34.0}));
  x.set_grad({});
  sum(x).backward();
  EXPECT_IDENTICAL(x.grad(), ones(2));
}

TEST(Backward, NoGradSharesMemoryWithAnotherTensor) {
  const Tensor x = leaf({1.0, 2.0});
  const Tensor y = leaf({3.0, 4.0});
  const Tensor seed = ones(2);
  (x + y).backward(seed);
  x.backward(seed);
  EXPECT_IDENTICAL(x.grad(), full(2, 2.0));
  EXPECT_IDENTICAL(y.grad(), ones(2));
  EXPECT_IDENTICAL(seed, ones(2));
}

TEST(Backward, VisitsANodeOnceHoweverManyPathsReachIt) {
  const Tensor x = leaf(1.0);
  Tensor y = x;
  for (int i = 0; i < 100; ++i) y = y + y;
  y.backward();
  EXPECT_EQ(x.grad().item<float>(), 0x1p100F);
  EXPECT_FALSE(y.is_leaf());
  EXPECT_FALSE(y.grad().defined());
}

TEST(Backward, FreesTheGraphUnlessItIsRetained) {
  const Tensor x = leaf(3.0);
  const Tensor y = x * x;
  y.backward({.retain_graph = true});
  y.backward();
  EXPECT_FAILS(y.backward(), AutogradError, "mul", "retain_graph");
  EXPECT_EQ(x.grad().item<float>(), 12);
}

TEST(Backward, RefusesWhatHasNoGradient) {
  const Tensor x = leaf({1.0, 2.0});
  EXPECT_FAILS(ones({}).backward(), AutogradError, "no graph");
  EXPECT_FAILS((x * 2).backward(), AutogradError, "[2]");
  EXPECT_FAILS((x * 2).backward(ones(3)), ShapeError, "[3]", "[2]");
  EXPECT_FAILS(arange(2).requires_grad_(), DTypeError, "int64");
  EXPECT_FAILS((x * 2).requires_grad_(false), AutogradError, "detach");
}

TEST(Backward, ThreadsMayShareALeaf) {
  const Tensor x = leaf({1.0, 1.0});
  const auto work = [&] {
    for (int i = 0; i < 500; ++i) sum(x * x).backward();
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_IDENTICAL(x.grad(), full(2, 2000.0));
}

struct Increment {
  static Tensor forward(FunctionContext& context, const Tensor& x) {
    context.save_for_backward({x});
    return x + 1;
  }
  static Tensor backward(FunctionContext& /*context*/, const Tensor& gradient) { return gradient; }
};

/// Adds over `nodes` nodes to `y`, with a run of each kind that recursion would not survive.
/// The derivative stays 1.
Tensor lengthened(Tensor y, int nodes) {
  const int run = nodes / 50;
  for (int i = 0; i < 45 * run; ++i) y = y + 1;
  for (int i = 0; i < run; ++i) y = y.view(1);
  for (int i = 0; i < run; ++i) y[0].add_(1);
  for (int i = 0; i < run; ++i) y = apply_function(Increment{}, y);
  for (int i = 0; i < run; ++i) y = checkpoint([](const Tensor& x) { return abs(x); }, y);
  for (int i = 0; i < run; ++i) {
    const Tensor next = y + 1;
    // So each node is also owned through the next one's hook.
    next.register_hook([y](const Tensor& /*gradient*/) {});
    y = next;
  }
  return y;
}

TEST(Backward, NeitherWalksNorFreesAGraphByRecursion) {
  const auto work = [](void* /*unused*/) -> void* {
    const int64_t before = memory_stats().allocated_bytes;
    {
      const Tensor x = leaf({0.0});
      const Tensor middle = lengthened(x, 900'000);
      const Tensor y = lengthened(middle, 100'000);
      EXPECT_EQ(y.item<float>(), 960'000);
      // Retained, so that what the nodes saved is freed with them.
      y.backward({.retain_graph = true});
      EXPECT_EQ(x.grad().item<float>(), 1);
      EXPECT_EQ(grad(y, middle, {.retain_graph = true}).item<float>(), 1);
    }
    EXPECT_EQ(memory_stats().allocated_bytes, before);
    return nullptr;
  };
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  ASSERT_EQ(pthread_attr_setstacksize(&small_stack, 256 << 10), 0);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &small_stack, work, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&small_stack);
}

TEST(Versions, AnyWriteToASavedTensorIsCaught) {
  const std::vector<void (*)(Tensor&)> writes = {
      [](Tensor& t) { t.add_(1); },          [](Tensor& t) { t[0].fill_(1); },
      [](Tensor& t) { t.detach().zero_(); }, [](Tensor& t) { t.uniform_(); },
      [](Tensor& t) { t.data<float>(); },    [](Tensor& t) { t.span<float>(); }};
  for (const auto write : writes) {
    const Tensor x = leaf({1.0, 2.0});
    Tensor factor = ones(2);
    const Tensor y = sum(x * factor) + sum(x);
    write(factor);
    EXPECT_FAILS(y.backward(), AutogradError, "mul", "written in place");
    EXPECT_FALSE(x.grad().defined()) << "a failed pass left part of a gradient";
  }
  const Tensor result = exp(leaf(1.0));
  result.add_(1);
  EXPECT_FAILS(result.backward(), AutogradError, "exp", "written in place");
}

TEST(Versions, ReadsAndWritesToWhatWasNotSavedAreFine) {
  const Tensor x = leaf({1.0, 2.0});
  Tensor factor = full(2, 3.0);
  const Tensor offset = ones(2);
  const Tensor y = sum(x * factor + offset);
  EXPECT_EQ(*factor.data<const float>(), std::as_const(factor).span<float>()[1]);
  offset.zero_();
  y.backward();
  EXPECT_IDENTICAL(x.grad(), factor);
}

TEST(GradMode, NestsAndBelongsToItsThread) {
  const Tensor x = leaf(1.0);
  {
    const NoGrad no_grad;
    {
      const EnableGrad recording;
      EXPECT_TRUE((x * 2).requires_grad());
    }
    EXPECT_FALSE((x * 2).requires_grad());
    std::thread([&] { EXPECT_TRUE((x * 2).requires_grad()); }).join();
  }
  EXPECT_TRUE(is_grad_enabled());
}

TEST(Grad, ReachesInnerTensorsAndLeavesGradAlone) {
  const Tensor x = leaf(2.0);
  const Tensor inner = x * 3;
  const std::vector<Tensor> found =
      grad({inner * inner, x * 5}, {inner, x}, {.grad_outputs = {{}, tensor(10.0)}});
  EXPECT_EQ(found[0].item<float>(), 12);
  EXPECT_EQ(found[1].item<float>(), 86);
  EXPECT_FALSE(x.grad().defined());
}

TEST(Grad, TakesOneOrSeveralOnEitherSide) {
  const Tensor x = leaf(2.0);
  EXPECT_EQ(grad(x * 3, x).item<float>(), 3);
  EXPECT_EQ(grad({x * 3}, x).item<float>(), 3);
  EXPECT_EQ(grad({x * 3, x * 4}, x).item<float>(), 7);
  EXPECT_EQ(grad({x * 3}, {x}).size(), 1U);
  EXPECT_EQ(grad(x * 3, {x, x}).size(), 2U);
}

TEST(Grad, CreatesAGraphOnlyWhenAsked) {
  const Tensor x = leaf(2.0);
  Tensor y = x * x * x * x;
  EXPECT_FALSE(grad(y, x, {.retain_graph = true}).requires_grad());
  for (const float expected : {32.0F, 48.0F, 48.0F, 24.0F}) {
    y = grad(y, x, {.create_graph = true});
    EXPECT_EQ(y.item<float>(), expected);
  }
}

TEST(Grad, NamesAnInputThatItCannotReach) {
  const Tensor x = leaf(2.0);
  const Tensor unused = leaf(1.0);
  EXPECT_FAILS(grad(x + 1, {x, unused}), AutogradError, "input 1", "allow_unused");
  EXPECT_FALSE(grad(x + 1, unused, {.allow_unused = true}).defined());
  EXPECT_FAILS(grad(x + 1, ones({})), AutogradError, "input 0", "requires_grad");
  EXPECT_FAILS(grad(x + 1, x, {.grad_outputs = {x, x}}), AutogradError, "2 grad_outputs");
}

TEST(TrackedWrites, ALeafIsWrittenOnlyUnderNoGrad) {
  const Tensor x = leaf({1.0, 2.0});
  EXPECT_FAILS(x.add_(1), AutogradError, "add_", "leaf");
  EXPECT_FAILS(x[0].fill_(1), AutogradError, "fill_", "leaf");
  const NoGrad no_grad;
  x -= 1;
  EXPECT_IDENTICAL(x, tensor({0.0, 1.0}));
  EXPECT_TRUE(x.is_leaf() && x.requires_grad());
}

TEST(TrackedWrites, ALoopMayFillAPreallocatedOutput) {
  const Tensor w = leaf(2.0);
  const Tensor powers = zeros(3);
  Tensor state = ones({});
  for (int step = 0; step < 3; ++step) {
    state = state * w;
    powers.set({step}, state);
  }
  sum(powers).backward();
  EXPECT_EQ(w.grad().item<float>(), 1 + 2 * 2 + 3 * 4);
}

TEST(TrackedWrites, AnOlderViewSeesAWriteToItsBase) {
  const Tensor x = leaf({1.0, 2.0, 3.0});
  const Tensor w = leaf(5.0);
  const Tensor base = x.clone();
  const Tensor tail = base[Slice(1)].expand({2, 2});
  base[Slice(0, 2)] *= w;
  sum(tail).backward();
  EXPECT_IDENTICAL(x.grad(), tensor({0.0, 10.0, 2.0}));
  EXPECT_EQ(w.grad().item<float>(), 4);
}

TEST(TrackedWrites, AnOlderViewOfAConstantJoinsTheGraph) {
  const Tensor base = zeros(3);
  const Tensor view = base[1];
  const Tensor x = leaf({1.0, 2.0, 3.0});
  base += x;
  view.backward();
  EXPECT_IDENTICAL(x.grad(), tensor({0.0, 1.0, 0.0}));
}

TEST(TrackedWrites, AViewTakenUnderNoGradIsRefused) {
  const Tensor base = leaf({1.0, 2.0}).clone();
  const Tensor view = [&] {
    const NoGrad no_grad;
    return base[0];
  }();
  EXPECT_FAILS(view.mul_(2), AutogradError, "mul_", "NoGrad");
  EXPECT_IDENTICAL(base, tensor({1.0, 2.0}));
}

}  // namespace
}  // namespace weft::test
