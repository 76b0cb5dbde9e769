// What layers do that a recorded case cannot show: randomness, state, printing and errors.

#include <array>
#include <thread>

#include "support/expect.h"

namespace weft::test {
namespace {

TEST(Layers, DropoutActsOnlyInTraining) {
  manual_seed(0);
  const Tensor x = randn({6, 2, 8});
  nn::Dropout drop(0.5);
  nn::GRU gru(8, 8, {.num_layers = 2, .dropout = 0.5});
  nn::MultiheadAttention attention(8, 2, {.dropout = 0.5});
  nn::TransformerEncoderLayer block(8, 2, {.dim_feedforward = 4});
  const auto run = [&] {
    return stack({drop(x), gru(x).output, attention(x, x, x).output,
                  attention(x, x, x, {.need_weights = false}).output, block(x)});
  };
  EXPECT_TRUE(all(any(run() != run(), {1, 2, 3})).item<bool>());
  for (nn::Module* module : std::array<nn::Module*, 4>{&drop, &gru, &attention, &block}) {
    module->eval();
  }
  EXPECT_IDENTICAL(run(), run());

  const nn::LSTM single(8, 8, {.dropout = 0.5});
  EXPECT_IDENTICAL(single(x).output, single(x).output);
}

TEST(Layers, AFrozenLstmStreamsFromManyThreads) {
  manual_seed(0);
  nn::LSTM lstm(3, 5, {.num_layers = 2});
  const Tensor x = randn({7, 2, 3});
  const auto [expected, last] = lstm(x);
  lstm.freeze();

  std::array<std::vector<Tensor>, 3> outputs;
  std::array<nn::LSTMState, 3> states;
  std::vector<std::jthread> threads;
  threads.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    threads.emplace_back([&, i] {
      for (const Tensor& step : split(x, 1)) {
        const nn::LSTMResult result = lstm(step, states[i]);
        outputs[i].push_back(result.output);
        states[i] = result.state;
      }
    });
  }
  threads.clear();
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_CLOSE(cat(outputs[i]), expected, Tolerance{0, 1e-6});
    EXPECT_CLOSE(states[i].c, last.c, Tolerance{0, 1e-6});
  }
}

TEST(Layers, AnOutputSharesNothingWithTheState) {
  const nn::GRU gru(3, 5);
  const auto [output, h_n] = gru(ones({1, 2, 3}));
  const Tensor before = h_n.clone();
  output.zero_();
  EXPECT_IDENTICAL(h_n, before);
}

TEST(Layers, SequenceModelsHaveSecondDerivativesAndTakeEmptyBatches) {
  manual_seed(0);
  const nn::LSTM lstm(4, 2, {.bidirectional = true, .dtype = float64});
  const nn::GRU gru(4, 4, {.dtype = float64});
  nn::TransformerEncoderLayer block(
      4, 2,
      {.dim_feedforward = 3, .dropout = 0, .activation = nn::Activation::gelu, .dtype = float64});
  const auto model = [&](const Tensor& x) { return block(gru(lstm(x).output).output); };
  const auto slope = [&](const Tensor& x) {
    return grad(sum(sin(model(x))), {x}, {.create_graph = true})[0];
  };
  const Tensor x = randn({3, 1, 4}, {.dtype = float64, .requires_grad = true});
  const Tensor step = 1e-6 * randn_like(x);
  EXPECT_CLOSE(grad(sum(slope(x) * step), {x})[0], (slope(x + step) - slope(x - step)) / 2,
               Tolerance{1e-5, 1e-13});
  EXPECT_EQ(model(zeros({3, 0, 4}, {.dtype = float64})).shape(), Shape(3, 0, 4));
}

TEST(Layers, RunInTheHalfTypeUnderAutocast) {
  manual_seed(0);
  const Tensor x = randn({3, 4, 4});
  nn::Conv1d conv(4, 4, 1);
  nn::ConvTranspose1d transposed(4, 4, 1);
  const nn::LSTM lstm(4, 4);
  const nn::GRUCell cell(4, 4);
  nn::MultiheadAttention attention(4, 2);
  const auto run = [&] {
    return std::vector{conv(x), transposed(x), lstm(x).output, cell(x[0], x[1]),
                       attention(x, x, x, {.is_causal = true}).output};
  };
  const std::vector<Tensor> exact = run();
  const Autocast autocast(bfloat16);
  const std::vector<Tensor> mixed = run();
  for (size_t i = 0; i < exact.size(); ++i) {
    EXPECT_CLOSE(mixed[i], exact[i].to(bfloat16), Tolerance{0.03, 0.03}) << i;
  }
  EXPECT_EQ(mse_loss(mixed[0], x).dtype(), float32);
  EXPECT_EQ(cross_entropy(mixed[3], tensor({0, 1, 2, 3})).dtype(), float32);
  EXPECT_IDENTICAL(avg_pool1d(x, 1), x);
}

TEST(Layers, AQueryWithNoKeysKeepsGradientsFinite) {
  manual_seed(0);
  nn::MultiheadAttention attention(4, 2, {.batch_first = true});
  const Tensor padding = tensor({{true, true, true}, {false, true, false}});
  for (const bool need_weights : {true, false}) {
    const Tensor x = randn({2, 3, 4}, {.requires_grad = true});
    const Tensor y =
        attention(x, x, x, {.key_padding_mask = padding, .need_weights = need_weights}).output;
    sum(y).backward();
    EXPECT_CLOSE(y[0], zeros({3, 4}));
    EXPECT_CLOSE(x.grad()[0], zeros({3, 4}));
    EXPECT_TRUE(all(isfinite(attention.in_proj_weight.grad())).item<bool>());
  }
}

TEST(Layers, AnEncoderCopiesItsLayerWithoutTyingIt) {
  const nn::TransformerEncoderLayer block(4, 2, {.dim_feedforward = 3});
  const nn::TransformerEncoder encoder(block, 2);
  nn::init::zeros_(encoder.layers[0].linear1.weight);
  EXPECT_IDENTICAL(encoder.layers[1].linear1.weight, block.linear1.weight);
  EXPECT_GT(norm(block.linear1.weight).item<double>(), 0);
  EXPECT_TRUE(encoder.layers[1].linear1.weight.requires_grad());
}

TEST(Layers, RotaryEmbeddingPassesOnItsSettings) {
  const Tensor x = randn({2, 3, 4});
  nn::RotaryEmbedding rope({.base = 50, .interleaved = true});
  EXPECT_IDENTICAL(rope(x), rotary_embedding(x, {.base = 50, .interleaved = true}));
  EXPECT_IDENTICAL(rope(x[{Slice(), Slice(1)}], 1), rope(x)[{Slice(), Slice(1)}]);
  EXPECT_IDENTICAL(rope(x, tensor({5, 6, 7})), rope(x, 5));
}

TEST(Layers, LossModulesCallTheirOwnFunctions) {
  const Tensor x = rand({2, 3});
  const Tensor t = rand({2, 3});
  EXPECT_IDENTICAL(nn::NLLLoss()(x, tensor({2, 0})), nll_loss(x, tensor({2, 0})));
  EXPECT_IDENTICAL(nn::MSELoss()(x, t), mse_loss(x, t));
  EXPECT_IDENTICAL(nn::L1Loss()(x, t), l1_loss(x, t));
  EXPECT_IDENTICAL(nn::HuberLoss({.delta = 0.1})(x, t), huber_loss(x, t, {.delta = 0.1}));
  EXPECT_IDENTICAL(nn::SmoothL1Loss({.beta = 0.1})(x, t), smooth_l1_loss(x, t, {.beta = 0.1}));
  EXPECT_IDENTICAL(nn::BCELoss()(x, t), binary_cross_entropy(x, t));
  EXPECT_IDENTICAL(nn::KLDivLoss()(x, t), kl_div(x, t));
}

TEST(Layers, PrintTheirSettings) {
  EXPECT_EQ(to_string(nn::Linear(3, 4)), "Linear(in_features=3, out_features=4, bias=true)");
  EXPECT_EQ(
      to_string(nn::Conv2d(4, 6, {3, 1}, {.padding = 1, .groups = 2, .bias = false})),
      "Conv2d(4, 6, kernel_size=(3, 1), stride=(1, 1), padding=(1, 1), groups=2, bias=false)");
  EXPECT_EQ(
      to_string(nn::Conv1d(1, 2, 4, {.padding = Padding::same, .padding_mode = PadMode::reflect})),
      "Conv1d(1, 2, kernel_size=(4,), stride=(1,), padding=same, padding_mode=reflect)");
  EXPECT_EQ(
      to_string(nn::ConvTranspose1d(4, 6, 3, {.stride = 2, .output_padding = 1, .groups = 2})),
      "ConvTranspose1d(4, 6, kernel_size=(3,), stride=(2,), output_padding=(1,), groups=2)");
  EXPECT_EQ(to_string(nn::MaxPool2d({2, 3})),
            "MaxPool2d(kernel_size=(2, 3), stride=(2, 3), padding=0, dilation=1, ceil_mode=false)");
  EXPECT_EQ(
      to_string(nn::BatchNorm2d(3)),
      "BatchNorm2d(3, eps=1e-05, momentum=0.1, affine=true, bias=true, track_running_stats=true)");
  EXPECT_EQ(to_string(nn::LSTM(3, 4, {.num_layers = 2, .bidirectional = true})),
            "LSTM(3, 4, num_layers=2, bidirectional=true)");
  EXPECT_EQ(to_string(nn::Upsample({.scale_factor = 2})), "Upsample(scale_factor=2, mode=nearest)");
  EXPECT_EQ(to_string(nn::Dropout({.p = 0.1})), "Dropout(p=0.1)");
}

TEST(Layers, RefuseBadSettings) {
  EXPECT_FAILS(nn::Conv1d(1, 1, 3, {.stride = 2, .padding = Padding::same}), ShapeError, "Conv1d",
               "stride");
  EXPECT_FAILS(nn::ConvTranspose2d(3, 2, 1, {.groups = 2}), ShapeError, "2 groups");
  EXPECT_FAILS(nn::Embedding(3, 2, {.padding_idx = 3}), IndexError, "Embedding", "padding_idx 3");
  EXPECT_FAILS(nn::Dropout(1.5), Error, "Dropout", "1.5");
  EXPECT_FAILS(nn::GroupNorm(2, 3), ShapeError, "3 channels", "2 groups");
  EXPECT_FAILS(nn::BatchNorm1d(-1), ShapeError, "BatchNorm1d", "-1");
  EXPECT_FAILS(nn::LayerNorm(2, {.dtype = int32}), DTypeError, "LayerNorm", "int32");
  EXPECT_FAILS(nn::MultiheadAttention(5, 2), ShapeError, "5", "2 heads");
  EXPECT_FAILS(nn::LSTM(2, 3, {.proj_size = 3}), ShapeError, "LSTM", "proj_size");
  EXPECT_FAILS(nn::GRU(2, 3, {.num_layers = 0}), ShapeError, "GRU", "num_layers");
  EXPECT_FAILS(nn::RNNCell(2, 3, {.nonlinearity = nn::Nonlinearity::selu}), Error, "tanh or relu");
}

TEST(Layers, RefuseInputsThatDoNotFit) {
  const Tensor x = ones({5, 2, 4});
  const nn::LSTM lstm(4, 3);
  EXPECT_FAILS(lstm(ones({5, 2, 3})), ShapeError, "LSTM", "[5, 2, 3]", "[L, N, 4]");
  EXPECT_FAILS(lstm(ones({0, 2, 4})), ShapeError, "at least 1");
  EXPECT_FAILS(lstm(x, {ones({2, 1, 3}), {}}), ShapeError, "h is [2, 1, 3]", "[1, 2, 3]");
  EXPECT_FAILS(lstm(x.to(float64)), DTypeError, "LSTM", "float64");
  EXPECT_FAILS(nn::GRUCell(4, 3)(x), ShapeError, "GRUCell", "[N, 4]");

  nn::MultiheadAttention attention(4, 2);
  EXPECT_FAILS(attention(x, x, ones({6, 2, 4})), ShapeError, "MultiheadAttention", "[S, N, 4]");
  EXPECT_FAILS(attention(x, x[0], x[0]), ShapeError, "key [2, 4]");
  EXPECT_FAILS(attention(x, x, x, {.key_padding_mask = ones({5, 2})}), ShapeError, "[2, 5]");
  EXPECT_FAILS(attention(x, x, x, {.attn_mask = ones({2, 5, 5})}), ShapeError, "[4, 5, 5]");
  EXPECT_FAILS(attention(x, x, x, {.attn_mask = full({5, 5}, 1)}), DTypeError, "int64", "bool");

  nn::BatchNorm2d batch_norm(2);
  EXPECT_FAILS(batch_norm(x), ShapeError, "BatchNorm2d", "[N, C, H, W]");
  EXPECT_FAILS(batch_norm(ones({1, 3, 2, 2})), ShapeError, "batch_norm");
  EXPECT_EQ(batch_norm.num_batches_tracked.item<int>(), 0);
}

TEST(Layers, BatchNormLoadsWeightsWithoutACount) {
  NamedTensors state = nn::Sequential{nn::BatchNorm1d(3)}.state_dict();
  state.erase("0.num_batches_tracked");
  nn::Sequential used{nn::BatchNorm1d(3)};
  used(randn({2, 3}));
  EXPECT_TRUE(used.load_state_dict(state).missing_keys.empty());
  EXPECT_IDENTICAL(used.state_dict().at("0.num_batches_tracked"), tensor(1));

  nn::Sequential hollow{nn::BatchNorm1d(3, {.device = Device::meta()})};
  hollow.load_state_dict(state);
  EXPECT_IDENTICAL(hollow.state_dict().at("0.num_batches_tracked"), tensor(0));

  state.erase("0.running_var");
  EXPECT_FAILS(used.load_state_dict(state), IndexError, "0.running_var");
}

TEST(Layers, EncoderCopiesItsLayersModes) {
  nn::TransformerEncoderLayer block(4, 2, {.dim_feedforward = 4});
  block.linear1.requires_grad_(false);
  block.eval();
  block.dropout1.train();
  const nn::TransformerEncoder encoder(block, 2);
  for (const nn::TransformerEncoderLayer& layer : encoder.layers) {
    EXPECT_FALSE(layer.linear1.weight.requires_grad());
    EXPECT_TRUE(layer.linear2.weight.requires_grad());
    EXPECT_FALSE(layer.is_training());
    EXPECT_TRUE(layer.dropout1.is_training());
  }
}

TEST(Layers, LossesConvertOnlyTheirOwnWeights) {
  const Tensor weight = ones({2});
  nn::BCEWithLogitsLoss loss({.weight = weight, .pos_weight = weight});
  loss.to(float64);
  EXPECT_IDENTICAL(weight, ones({2}));
  EXPECT_EQ(loss.state_dict().at("weight").dtype(), float64);
  EXPECT_EQ(loss.state_dict().at("pos_weight").dtype(), float64);
}

}  // namespace
}  // namespace weft::test
