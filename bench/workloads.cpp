#include "workloads.h"

#include <memory>
#include <stdexcept>

#include "models.h"
#include "reference.h"

namespace bench {
namespace {

using namespace weft;
using reference::Array;
using reference::expect_close;
using Optimizer = std::shared_ptr<optim::Optimizer>;

Tensor images(const Shape& shape) { return randn(shape).contiguous(MemoryFormat::channels_last); }

Optimizer sgd(std::vector<Tensor> parameters) {
  return std::make_shared<optim::SGD>(std::move(parameters),
                                      optim::SGDOptions{.lr = 1e-3, .momentum = 0.9});
}

Optimizer adamw(std::vector<Tensor> parameters) {
  return std::make_shared<optim::AdamW>(std::move(parameters), optim::AdamWOptions{.lr = 1e-3});
}

Job train(const Model& model, Tensor x, Tensor labels, Optimizer (*make)(std::vector<Tensor>)) {
  const auto step = [=, optimizer = make(model.net->parameters())] {
    optimizer->zero_grad();
    Tensor loss = cross_entropy((*model.net)(x), labels);
    loss.backward();
    optimizer->step();
    return loss;
  };
  const auto check = [=](const Step& run) {
    const reference::Formula logits = model.expected(x);
    expect_close((*model.net)(x), logits);
    const reference::Formula before = reference::cross_entropy(logits, labels);
    expect_close(run(), before);
    for (const Tensor& parameter : model.net->parameters()) {
      if (!parameter.grad().defined()) throw std::runtime_error("a parameter got no gradient");
    }
    const reference::Formula after = reference::cross_entropy((*model.net)(x), labels);
    if (!(after.at(0) < before.at(0))) throw std::runtime_error("the loss did not fall");
  };
  return {step, check};
}

Job infer(const Model& model, Tensor x) {
  model.net->freeze();
  const auto step = [=] {
    const NoGrad no_grad;
    return (*model.net)(x);
  };
  return {step, [=](const Step& run) { expect_close(run(), model.expected(x)); }};
}

/// Times `call(inputs...)`, which should equal `plain(inputs...)`.
template <class Call, class Plain, class... Inputs>
Job op(Call call, Plain plain, Inputs... inputs) {
  return {[=] { return call(inputs...); },
          [=](const Step& run) { expect_close(run(), plain(Array(inputs)...)); }};
}

Job product(int64_t size, DType dtype = float32) {
  return op([](auto& a, auto& b) { return matmul(a, b); }, reference::matmul,
            randn({size, size}).to(dtype), randn({size, size}).to(dtype));
}

Job convolution(const Shape& input, const Shape& weight, int64_t groups) {
  return op([=](auto& x, auto& w) { return conv2d(x, w, {}, {.padding = 1, .groups = groups}); },
            [](const Array& x, const Array& w) { return reference::conv2d(x, w, 1); },
            images(input), images(weight));
}

Job attention(const Shape& shape) {
  const auto call = [](auto& q, auto& k, auto& v) {
    return scaled_dot_product_attention(q, k, v, {.is_causal = true});
  };
  return op(call, reference::causal_attention, randn(shape), randn(shape), randn(shape));
}

Job row_norm(int64_t rows, int64_t width) {
  return op([=](auto& x, auto& w, auto& b) { return layer_norm(x, {width}, w, b); },
            reference::layer_norm_rows, randn({rows, width}), randn({width}), randn({width}));
}

Job addition(const Shape& a, const Shape& b) {
  return op(std::plus(), reference::add, randn(a), randn(b));
}

Job normal_draws(const Shape& shape) {
  return {[=] { return randn(shape); },
          [](const Step& run) { reference::expect_standard_normal(run()); }};
}

constexpr Shape million{1024, 1024};
constexpr Shape big{4096, 4096};

}  // namespace

// Inputs are made only when their workload is run.
#define LAZY(...) [=] { return __VA_ARGS__; }

std::vector<Workload> workloads(int64_t scale) {
  return {
      {"train/lenet5",
       LAZY(train(lenet5(), images({100 * scale, 1, 28, 28}), randint(10, {100 * scale}), sgd))},
      {"train/mlp", LAZY(train(mlp({784, 512, 256, 10}), randn({128 * scale, 784}),
                               randint(10, {128 * scale}), adamw))},
      {"train/tiny_mlp",
       LAZY(train(mlp({16, 64, 64, 4}), randn({32 * scale, 16}), randint(4, {32 * scale}), adamw))},
      {"train/resnet18", LAZY(train(resnet18(), images({16 * scale, 3, 128, 128}),
                                    randint(1000, {16 * scale}), sgd))},
      {"train/gpt",
       LAZY(train(gpt(), randint(4096, {8 * scale, 256}), randint(4096, {2048 * scale}), adamw))},
      {"infer/lenet5", LAZY(infer(lenet5(), images({1000 * scale, 1, 28, 28})))},
      {"infer/resnet18", LAZY(infer(resnet18(), images({scale, 3, 224, 224})))},
      {"infer/gpt", LAZY(infer(gpt(), randint(4096, {scale, 256})))},
      {"op/matmul_64", LAZY(product(64))},
      {"op/matmul_256", LAZY(product(256))},
      {"op/matmul_2048", LAZY(product(2048))},
      {"op/matmul_2048_bf16", LAZY(product(2048, bfloat16))},
      {"op/linear_one_row", LAZY(op([](auto& x, auto& w) { return linear(x, w); },
                                    reference::linear, randn({1, 4096}), randn(big)))},
      {"op/conv3x3", LAZY(convolution({8, 128, 28, 28}, {128, 128, 3, 3}, 1))},
      {"op/conv_depthwise", LAZY(convolution({8, 128, 56, 56}, {128, 1, 3, 3}, 128))},
      {"op/max_pool", LAZY(op([](auto& x) { return max_pool2d(x, 3, {.stride = 2, .padding = 1}); },
                              [](const Array& x) { return reference::max_pool2d(x, 3, 2, 1); },
                              images({8, 64, 112, 112})))},
      {"op/attention", LAZY(attention({4, 8, 512, 64}))},
      {"op/add_16", LAZY(addition({16}, {16}))},
      {"op/add_1m", LAZY(addition(million, million))},
      {"op/add_broadcast", LAZY(addition(big, {4096}))},
      {"op/exp_1m", LAZY(op([](auto& x) { return exp(x); }, reference::exp, randn(million)))},
      {"op/tanh_1m", LAZY(op([](auto& x) { return tanh(x); }, reference::tanh, randn(million)))},
      {"op/sin_1m", LAZY(op([](auto& x) { return sin(x); }, reference::sin, randn(million)))},
      {"op/gelu_1m", LAZY(op([](auto& x) { return gelu(x); }, reference::gelu, randn(million)))},
      {"op/sum_rows", LAZY(op([](auto& x) { return sum(x, 1); }, reference::sum_rows, randn(big)))},
      {"op/sum_columns",
       LAZY(op([](auto& x) { return sum(x, 0); }, reference::sum_columns, randn(big)))},
      {"op/argmax_rows",
       LAZY(op([](auto& x) { return argmax(x, 1); }, reference::argmax_rows, randn(big)))},
      {"op/softmax",
       LAZY(op([](auto& x) { return softmax(x, -1); }, reference::softmax_rows, randn(million)))},
      {"op/layer_norm", LAZY(row_norm(1024, 1024))},
      {"op/transpose_copy", LAZY(op([](auto& x) { return x.transpose(0, 1).contiguous(); },
                                    reference::transpose, randn(big)))},
      {"op/randn_1m", LAZY(normal_draws(million))},
  };
}

}  // namespace bench
