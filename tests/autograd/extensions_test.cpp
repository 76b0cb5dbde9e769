// Custom functions, hooks, gradcheck, checkpointing and anomaly mode.

#include <cmath>

#include "support/expect.h"

namespace weft::test {
namespace {

using Tensors = std::vector<Tensor>;

Tensor leaf(const detail::Nested& values) {
  return tensor(values, {.dtype = float64, .requires_grad = true});
}
Tensor doubles(const detail::Nested& values) { return tensor(values, {.dtype = float64}); }

struct Cube {
  static constexpr const char* name = "cube";
  double factor = 3;

  static Tensor forward(FunctionContext& context, const Tensor& x) {
    context.save_for_backward({x});
    return elementwise([](double value) { return value * value * value; }, x);
  }
  Tensor backward(FunctionContext& context, const Tensor& gradient) const {
    const Tensor& x = context.saved_tensors()[0];
    return gradient * factor * x * x;
  }
};

/// a, b -> exp(a), a * b
struct Pair {
  static Tensors forward(FunctionContext& context, const Tensor& a, const Tensor& b) {
    const Tensor power = exp(a);
    context.save_for_backward({a, b, power});
    return {power, a * b};
  }
  static Tensors backward(FunctionContext& context, const Tensors& g) {
    const Tensors& saved = context.saved_tensors();
    return {g[0] * saved[2] + g[1] * saved[1],
            context.needs_input_grad(1) ? g[1] * saved[0] : Tensor()};
  }
};

struct Reverse {
  Tensors gradients;

  static Tensor forward(FunctionContext& /*context*/, Tensor x) { return x; }
  [[nodiscard]] Tensors backward(FunctionContext& /*context*/, const Tensor& g) const {
    return gradients.empty() ? Tensors{-g} : gradients;
  }
};

TEST(CustomFunction, GivesItsDerivativeToSecondOrder) {
  const Tensor x = leaf({1, 2});
  const Tensor y = apply_function(Cube{}, x);
  EXPECT_IDENTICAL(y, doubles({1, 8}));
  const Tensor slope = grad(sum(y), x, {.create_graph = true});
  EXPECT_IDENTICAL(slope, doubles({3, 12}));
  EXPECT_IDENTICAL(grad(sum(slope), x), doubles({6, 12}));
}

TEST(CustomFunction, TakesAndGivesSeveralTensors) {
  const auto pair = [](const Tensor& a, const Tensor& b) { return apply_function(Pair{}, a, b); };
  const auto slope = [&](const Tensor& a, const Tensor& b) {
    return grad(sum(pair(a, b)[0]), a, {.create_graph = true});
  };
  EXPECT_TRUE(gradcheck(pair, {leaf({0.5, -1}), leaf(3)}));
  EXPECT_TRUE(gradcheck(slope, {leaf({0.5, -1}), doubles(3)}));
}

TEST(CustomFunction, AResultThatIsItsInputBecomesACopy) {
  const Tensor x = leaf({1, 2});
  const Tensor y = apply_function(Reverse{}, x);
  y *= 5;
  sum(y).backward();
  EXPECT_IDENTICAL(x, doubles({1, 2}));
  EXPECT_IDENTICAL(x.grad(), doubles({-5, -5}));
}

TEST(CustomFunction, NeverSharesMemoryWithItsCaller) {
  struct ReverseInPlace : Reverse {
    static Tensor backward(FunctionContext& /*context*/, const Tensor& g) { return g *= -1; }
  };
  const Tensor x = leaf({1, 2});
  const Tensor plain = x * 1;
  sum((plain + apply_function(ReverseInPlace{}, x)) * doubles({1, 1})).backward();
  EXPECT_IDENTICAL(x.grad(), doubles({0, 0}));

  const Tensor constant = doubles({1, 2});
  apply_function(Reverse{}, constant).zero_();
  EXPECT_IDENTICAL(constant, doubles({1, 2}));
}

TEST(CustomFunction, MistakesNameIt) {
  const Tensor x = leaf({1, 2});
  const auto backward_with = [&](Tensors gradients) {
    sum(apply_function(Reverse{std::move(gradients)}, x)).backward();
  };
  EXPECT_FAILS(backward_with({ones(2), ones(2)}), AutogradError, "2 gradients", "1 inputs");
  EXPECT_FAILS(backward_with({ones(3)}), AutogradError, "[3]", "input 0", "[2]");

  const Tensor inner = x * 1;
  const Tensor total = sum(apply_function(Cube{}, inner));
  total.backward({.retain_graph = true});
  inner += 1;
  EXPECT_FAILS(total.backward(), AutogradError, "cube saved", "written in place");

  struct Scribble : Reverse {
    static Tensor forward(FunctionContext& /*context*/, const Tensor& input) {
      return input.zero_();
    }
  };
  EXPECT_FAILS(apply_function(Scribble{}, x * 1), AutogradError, "wrote to input 0");
}

TEST(Hooks, SeeTheWholeGradientAndMayReplaceIt) {
  const Tensor x = leaf({1, 2});
  const Tensor y = x * 3;
  Tensors seen;
  y.register_hook([&](const Tensor& g) { seen.push_back(g.clone()); });
  HookHandle doubling = y.register_hook([](const Tensor& g) { return g * 2; });
  x.register_hook([](const Tensor& g) { return g + 100; });

  const Tensor total = sum(y * y + y);
  EXPECT_IDENTICAL(grad(total, x, {.retain_graph = true}), doubles({142, 178}));
  doubling.remove();
  total.backward();
  EXPECT_IDENTICAL(x.grad(), doubles({121, 139}));
  ASSERT_EQ(seen.size(), 2U);
  EXPECT_IDENTICAL(seen[0], doubles({7, 13}));
}

TEST(Hooks, AWriteToTheGradientTouchesNoOtherInputs) {
  const Tensor a = leaf({1, 2});
  const Tensor b = leaf({3, 4});
  b.register_hook([](const Tensor& g) { g.zero_(); });
  sum((a + b) * 2).backward();
  EXPECT_IDENTICAL(a.grad(), doubles({2, 2}));
  EXPECT_IDENTICAL(b.grad(), doubles({0, 0}));
}

TEST(Hooks, FollowAParameterAndAreChecked) {
  nn::Linear layer(1, 1);
  layer.bias.register_hook([](const Tensor& g) { return g[0]; });
  layer.to(float64);
  EXPECT_FAILS(sum(layer(doubles({{1}}))).backward(), AutogradError, "hook", "[1]", "[]");
  EXPECT_FALSE(layer.weight.grad().defined());
  EXPECT_FAILS(ones(1).register_hook([](const Tensor&) {}), AutogradError, "requires_grad");
}

TEST(Gradcheck, NamesTheWrongElement) {
  const auto wrong = [](const Tensor& x) { return apply_function(Cube{.factor = 2}, x); };
  EXPECT_FAILS(gradcheck(wrong, {leaf({0, 1})}), AutogradError, "output element 1",
               "element 1 of input 0", "is 2 by autograd");
  EXPECT_FALSE(gradcheck(wrong, {leaf({0, 1})}, {.raise_exception = false}));
  EXPECT_FALSE(
      gradcheck([](const Tensor& x) { return x.detach(); }, {leaf(1)}, {.raise_exception = false}));
}

TEST(Gradcheck, ReachesACapturedWeightAndRestoresIt) {
  const Tensor weight = leaf({0.1, 2});
  const auto cubed = [&](double factor) {
    return [&weight, factor](const auto& /*same*/) { return apply_function(Cube{factor}, weight); };
  };
  EXPECT_TRUE(gradcheck(cubed(3), {weight}));
  EXPECT_FALSE(gradcheck(cubed(2), {weight}, {.raise_exception = false}));
  EXPECT_IDENTICAL(weight, doubles({0.1, 2}));
}

TEST(Gradcheck, ChecksItsInputs) {
  const auto product = [](const Tensors& all) { return all[0] * all[1]; };
  const Tensor x = leaf({2, 3});
  EXPECT_TRUE(gradcheck(product, {x, x}));
  EXPECT_FAILS(gradcheck(product, {x, ones(2, {.requires_grad = true})}), DTypeError, "input 1",
               "float64");
  EXPECT_FAILS(gradcheck(product, {ones(2), ones(2)}), AutogradError, "no input");
}

/// A block with captured weights, random draws and an in-place op.
struct Block {
  Tensor weight = randn({8, 8}, {.dtype = float64, .requires_grad = true});
  int runs = 0;

  Tensor operator()(const Tensor& x) {
    ++runs;
    Tensor hidden = exp(matmul(x, weight) / 8) * (rand(x.shape()) > 0.3);
    hidden *= x;
    return log(hidden * hidden + 1);
  }
};

TEST(Checkpoint, GivesTheSameGradientsToSecondOrder) {
  Block block;
  const Tensor x = randn({4, 8}, {.dtype = float64, .requires_grad = true});
  const auto gradients = [&](const auto& model) {
    manual_seed(7);
    const Tensor slope = grad(sum(model(x)), x, {.create_graph = true});
    Tensors all = grad(sum(slope * slope), {x, block.weight});
    all.push_back(slope);
    all.push_back(rand(1));
    return all;
  };
  const Tensors plain = gradients([&](const Tensor& input) { return block(block(input)); });
  const Tensors nested = gradients([&](const Tensor& input) {
    return checkpoint(
        [&](const Tensor& outer) { return block(checkpoint(std::ref(block), outer)); }, input);
  });
  for (size_t i = 0; i < plain.size(); ++i) EXPECT_IDENTICAL(nested[i], plain[i]) << i;
}

TEST(Checkpoint, RepeatsTheDrawsOfAnyGeneratorWithoutMovingIt) {
  Generator generator(3);
  Generator twin = generator;
  const Tensor x = ones(8, {.requires_grad = true});
  const Tensor y =
      checkpoint([&](const Tensor& in) { return in * rand(8, {.generator = &generator}); }, x);
  const Tensor drawn = rand(8, {.generator = &twin});
  EXPECT_IDENTICAL(rand(1, {.generator = &generator}), rand(1, {.generator = &twin}));
  sum(y).backward();
  EXPECT_IDENTICAL(x.grad(), drawn);
  EXPECT_IDENTICAL(generator.get_state(), twin.get_state());
}

TEST(Checkpoint, KeepsOnlyItsResultAndRunsOnceMore) {
  Block block;
  const Tensor x = randn({4, 8}, {.dtype = float64});
  const int64_t before = memory_stats().allocated_bytes;
  const Tensor y = checkpoint(std::ref(block), x);
  EXPECT_EQ(memory_stats().allocated_bytes - before, 4 * 8 * 8);
  sum(y).backward();
  EXPECT_EQ(block.runs, 2);
  EXPECT_EQ(memory_stats().allocated_bytes - before, (4 + 8) * 8 * 8);
}

TEST(Checkpoint, RefusesAFunctionOrWeightsThatChanged) {
  Block block;
  const Tensor x = randn({4, 8}, {.dtype = float64, .requires_grad = true});
  const Tensor y = checkpoint(std::ref(block), x);
  block.weight.detach().mul_(2);
  EXPECT_FAILS(sum(y).backward(), AutogradError, "checkpoint", "weights");

  int calls = 0;
  const Tensor z = checkpoint([&](const Tensor& in) { return ++calls == 1 ? exp(in) : in + 1; }, x);
  EXPECT_FAILS(sum(z).backward(), AutogradError, "checkpoint", "same ops");

  // This one goes wrong only after it has filled its slot.
  const Tensor w = checkpoint([&](const Tensor& in) { return exp(++calls > 3 ? sin(in) : in); }, x);
  for (int pass = 0; pass < 2; ++pass) EXPECT_FAILS(sum(w).backward(), AutogradError, "same ops");
}

TEST(Anomaly, NamesTheOpThatFirstMadeANan) {
  const Tensor nan = log(tensor({-1.0}));
  const Tensor on_device = tensor({1.0, -1.0}, {.dtype = float16, .device = Device::cuda()});
  const DetectAnomaly detecting;
  EXPECT_FAILS(exp(sqrt(tensor({1.0, -1.0}) * 2)), AutogradError, "sqrt: made a NaN", "[2]");
  EXPECT_FAILS(log(on_device), AutogradError, "log: made a NaN");
  EXPECT_FAILS(zeros(1).div_(0), AutogradError, "div_: made a NaN");
  EXPECT_IDENTICAL(nan + 1, nan);
}

TEST(Anomaly, WatchesCustomFunctionsAndHooks) {
  struct Broken : Reverse {
    static Tensor forward(FunctionContext& /*context*/, const Tensor& x) {
      return full_like(x, NAN);
    }
  };
  const Tensor x = leaf({1, 2});
  x.register_hook([](const Tensor& g) { return full_like(g, NAN); });
  const DetectAnomaly detecting;
  EXPECT_FAILS(apply_function(Broken{}, x), AutogradError, "a custom function: made a NaN");
  EXPECT_FAILS(sum(x).backward(), AutogradError, "a hook", "made a NaN");
}

TEST(Anomaly, NamesTheDerivativeThatFirstMadeANan) {
  const Tensor x = leaf({0, 4});
  const Tensor loss = sum(sqrt(x * 2) * 0);
  const DetectAnomaly detecting;
  EXPECT_FAILS(loss.backward(), AutogradError, "the derivative of sqrt made a NaN");
}

TEST(TrackedWrites, ARecurrentNetworkThatFillsItsOutputTrains) {
  manual_seed(0);
  nn::Linear cell(1, 1);
  optim::Adam adam(cell.parameters(), {.lr = 0.05});
  // The sequence of h = h / 2 + 1.
  const Tensor wanted = tensor({{1.0}, {1.5}, {1.75}, {1.875}});
  for (int step = 0; step < 400; ++step) {
    const Tensor outputs = empty({4, 1});
    Tensor state = zeros(1);
    for (int t = 0; t < 4; ++t) outputs.set(t, state = cell(state));
    adam.zero_grad();
    mean((outputs - wanted) * (outputs - wanted)).backward();
    adam.step();
  }
  EXPECT_NEAR(cell.weight.item<float>(), 0.5, 1e-3);
  EXPECT_NEAR(cell.bias.item<float>(), 1, 1e-3);
}

}  // namespace
}  // namespace weft::test
