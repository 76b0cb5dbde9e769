// Each layer against PyTorch's own, from the same state dict, on the CPU, the plug-in and meta.

#include <functional>

#include "nn/reference.h"

namespace weft::test {
namespace {

void check_on(Device device, const std::string& name, nn::Module& module,
              const std::function<Tensors(const Tensors&)>& call) {
  SCOPED_TRACE(to_string(device));
  NamedTensors state;
  std::string keys;
  for (const auto& [key, value] : module.state_dict()) {
    keys += (keys.empty() ? "" : " ") + key;
    state.set(key, reference().at((name + "/state/").append(key)));
    EXPECT_EQ(value.dtype(), state.at(key).dtype()) << key;
  }
  static const Metadata recorded_keys = load_metadata(reference_path);
  ASSERT_EQ(keys, recorded_keys.at(name));
  module.train();
  module.zero_grad();
  module.load_state_dict(state);
  module.to(device);

  const Tensors inputs = numbered(name + "/x", device);
  Tensors sources = inputs;
  for (const Tensor& parameter : module.parameters()) sources.push_back(parameter);
  expect_recorded(call(inputs), sources, name);

  module.eval();
  Tensors later = call(inputs);
  for (const Tensor& buffer : module.buffers()) later.push_back(buffer);
  expect_recorded(flat(later, device), name + "/later");
}

void check(const std::string& name, nn::Module& module,
           const std::function<Tensors(const Tensors&)>& call) {
  for (const Device device : {Device::cpu(), Device::cuda(), Device::meta()}) {
    check_on(device, name, module, call);
  }
}

void check(const std::string& name, nn::Layer&& layer) {
  check(name, layer, [&](const Tensors& x) { return Tensors{layer(x[0])}; });
}

/// `module` is `m` in the call, and the inputs are `x`.
#define CHECK_CALL(name, module, ...)                                      \
  do {                                                                     \
    auto m = module;                                                       \
    check(name, m, [&](const Tensors& x) { return all_of(__VA_ARGS__); }); \
  } while (false)

Tensors all_of(const Tensor& y) { return {y}; }
Tensors all_of(const nn::RNNResult& y) { return {y.output, y.h_n}; }
Tensors all_of(const nn::LSTMState& y) { return {y.h, y.c}; }
Tensors all_of(const nn::LSTMResult& y) { return {y.output, y.state.h, y.state.c}; }
Tensors all_of(const nn::AttentionResult& y) { return {y.output, y.weights}; }

TEST(LikePyTorch, Convolutions) {
  check("conv1d", nn::Conv1d(4, 2, 3, {.stride = 2, .padding = 2, .dilation = 2, .groups = 2}));
  check("conv1d_circular",
        nn::Conv1d(2, 3, 4, {.padding = Padding::same, .padding_mode = PadMode::circular}));
  check("conv2d_same", nn::Conv2d(2, 2, {2, 3}, {.padding = Padding::same, .bias = false}));
  check("conv2d_reflect",
        nn::Conv2d(1, 2, 3, {.padding = {2, 1}, .padding_mode = PadMode::reflect}));
  check("transposed1d",
        nn::ConvTranspose1d(
            4, 2, 3, {.stride = 2, .padding = 1, .output_padding = 1, .groups = 2, .dilation = 2}));
  check("transposed2d",
        nn::ConvTranspose2d(2, 3, {3, 2},
                            {.stride = 2, .padding = {1, 0}, .output_padding = {0, 1}}));
}

TEST(LikePyTorch, Embedding) { check("embedding", nn::Embedding(5, 3, {.padding_idx = -2})); }

TEST(LikePyTorch, Activations) {
  check("ReLU6", nn::ReLU6());
  check("SiLU", nn::SiLU());
  check("Mish", nn::Mish());
  check("Hardswish", nn::Hardswish());
  check("Sigmoid", nn::Sigmoid());
  check("Tanh", nn::Tanh());
  check("LeakyReLU", nn::LeakyReLU({.negative_slope = 0.2}));
  check("ELU", nn::ELU({.alpha = 0.5}));
  check("GELU", nn::GELU({.approximate = Approximation::tanh}));
  check("Softplus", nn::Softplus({.beta = 2}));
  check("Hardtanh", nn::Hardtanh(-2, 3));
  check("Softmax", nn::Softmax(0));
  check("LogSoftmax", nn::LogSoftmax(1));
  check("Identity", nn::Identity());
}

TEST(LikePyTorch, Resampling) {
  check("MaxPool1d", nn::MaxPool1d(3, {.stride = 1}));
  check("AvgPool1d", nn::AvgPool1d(3, {.ceil_mode = true}));
  check("AdaptiveMaxPool1d", nn::AdaptiveMaxPool1d(3));
  check("AdaptiveAvgPool1d", nn::AdaptiveAvgPool1d(3));
  check("images",
        nn::Sequential{nn::Upsample({.scale_factor = 3, .mode = InterpolateMode::bilinear}),
                       nn::AvgPool2d(2, {.padding = 1}), nn::AdaptiveAvgPool2d({4, 3}),
                       nn::AdaptiveMaxPool2d({3, 2})});
}

TEST(LikePyTorch, Norms) {
  check("layer_norm", nn::LayerNorm({2, 3}, {.eps = 0.1}));
  check("layer_norm_unbiased", nn::LayerNorm(4, {.bias = false}));
  check("layer_norm_bare", nn::LayerNorm(4, {.elementwise_affine = false}));
  check("rms_norm", nn::RMSNorm(4, {.eps = 0.1}));
  check("group_norm", nn::GroupNorm(2, 4, {.eps = 0.1}));
  check("batch_norm1d", nn::BatchNorm1d(3, {.eps = 0.1, .momentum = 0.3}));
  check("batch_norm2d", nn::BatchNorm2d(2));
  check("batch_norm_bare", nn::BatchNorm1d(2, {.affine = false, .track_running_stats = false}));
  CHECK_CALL("batch_norm_even", nn::BatchNorm1d(2, {.momentum = std::nullopt}), m(m(x[0]) * x[0]));
  check("instance_norm1d", nn::InstanceNorm1d(2));
  check("instance_norm2d",
        nn::InstanceNorm2d(
            2, {.eps = 0.1, .momentum = 0.3, .affine = true, .track_running_stats = true}));
}

TEST(LikePyTorch, Losses) {
  CHECK_CALL("cross_entropy",
             nn::CrossEntropyLoss({.weight = ones(3), .reduction = Reduction::sum}), m(x[0], x[1]));
  CHECK_CALL("bce_logits", nn::BCEWithLogitsLoss({.pos_weight = ones(3)}), m(x[0], x[1].detach()));
}

TEST(LikePyTorch, RecurrentNetworks) {
  CHECK_CALL("rnn", nn::RNN(3, 2), m(x[0]));
  CHECK_CALL("rnn_relu",
             nn::RNN(3, 2,
                     {.num_layers = 2,
                      .nonlinearity = nn::Nonlinearity::relu,
                      .bias = false,
                      .bidirectional = true}),
             m(x[0], x[1]));
  CHECK_CALL("gru", nn::GRU(3, 2, {.num_layers = 2, .batch_first = true, .bidirectional = true}),
             m(x[0], x[1]));
  CHECK_CALL("gru_unbiased", nn::GRU(2, 3, {.bias = false}), m(x[0]));
  CHECK_CALL("lstm", nn::LSTM(3, 2), m(x[0]));
  CHECK_CALL(
      "lstm_stacked",
      nn::LSTM(2, 3, {.num_layers = 2, .batch_first = true, .bidirectional = true, .proj_size = 2}),
      m(x[0], {x[1], x[2]}));
}

TEST(LikePyTorch, RecurrentCells) {
  CHECK_CALL("rnn_cell", nn::RNNCell(3, 2, {.nonlinearity = nn::Nonlinearity::relu}),
             m(x[0], x[1]));
  CHECK_CALL("gru_cell", nn::GRUCell(3, 2), m(x[0], x[1]));
  CHECK_CALL("lstm_cell", nn::LSTMCell(3, 2), m(x[0], {x[1], x[2]}));
  CHECK_CALL("lstm_cell_fresh", nn::LSTMCell(3, 2, {.bias = false}), m(x[0]));
}

TEST(LikePyTorch, MultiheadAttention) {
  CHECK_CALL("self", nn::MultiheadAttention(4, 2), m(x[0], x[0], x[0]));
  CHECK_CALL("self_causal", nn::MultiheadAttention(4, 2, {.bias = false}),
             m(x[0], x[0], x[0], {.need_weights = false, .is_causal = true}));
  CHECK_CALL("cross", nn::MultiheadAttention(4, 2, {.batch_first = true}),
             m(x[0], x[1], x[1],
               {.key_padding_mask = x[2], .attn_mask = x[3], .average_attn_weights = false}));
  CHECK_CALL(
      "narrow_keys", nn::MultiheadAttention(4, 2, {.kdim = 3, .vdim = 2}),
      m(x[0], x[1], x[2], {.key_padding_mask = x[3], .need_weights = false, .attn_mask = x[4]}));
}

TEST(LikePyTorch, TransformerEncoders) {
  using Block = nn::TransformerEncoderLayer;
  check("encoder_layer", Block(4, 2, {.dim_feedforward = 5, .dropout = 0}));
  CHECK_CALL("encoder_layer_first",
             Block(4, 2,
                   {.dim_feedforward = 5,
                    .dropout = 0,
                    .activation = nn::Activation::gelu,
                    .layer_norm_eps = 0.1,
                    .batch_first = true,
                    .norm_first = true,
                    .bias = false}),
             m(x[0], {.src_key_padding_mask = x[1], .is_causal = true}));
  CHECK_CALL("encoder",
             nn::TransformerEncoder(Block(4, 2, {.dim_feedforward = 3, .dropout = 0}), 2,
                                    {.norm = nn::LayerNorm(4)}),
             m(x[0], {.mask = x[1], .src_key_padding_mask = x[2]}));
}

/// Each tensor has at least 1,800 draws, so its mean and deviation are within a tenth of the
/// latter.
void check_start(const std::string& name, const nn::Module& module) {
  const Tensor recorded = reference().at("start/" + name);
  ASSERT_EQ(std::ssize(module.state_dict()), recorded.size(0)) << name;
  int64_t row = 0;
  for (const auto& [key, value] : module.state_dict()) {
    const Tensor real = value.to(float32);
    const Tensor expected = recorded[row++];
    EXPECT_CLOSE(stack({mean(real), stddev(real, {.correction = 0})}), expected,
                 Tolerance{0, 0.1 * expected[1].item<double>()})
        << name << " " << key;
  }
}

TEST(LikePyTorch, StartingValues) {
  manual_seed(0);
  check_start("conv1d", nn::Conv1d(8, 2000, 5, {.groups = 2}));
  check_start("transposed2d", nn::ConvTranspose2d(4, 2000, 3, {.groups = 2}));
  check_start("embedding", nn::Embedding(2, 4000, {.padding_idx = 0}));
  check_start("batch_norm", nn::BatchNorm2d(3));
  check_start("lstm", nn::LSTM(3, 500, {.proj_size = 4}));
  check_start("gru_cell", nn::GRUCell(3, 600));
  check_start("attention", nn::MultiheadAttention(64, 2, {.kdim = 200}));
  check_start("encoder_layer", nn::TransformerEncoderLayer(64, 2, {.bias = false}));
}

}  // namespace
}  // namespace weft::test
