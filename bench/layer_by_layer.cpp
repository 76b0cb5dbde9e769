#include "layer_by_layer.h"

#include <stdexcept>
#include <string>

namespace bench {
namespace {

using namespace weft;
using reference::Array;
using reference::Formula;

Tensor checked(const std::string& name, Tensor result, const Formula& expected) try {
  reference::expect_close(result, expected, 500);
  return result;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(name + ": " + error.what());
}

Tensor checked_relu(const Tensor& x) { return checked("relu", relu(x), reference::relu(x)); }

Tensor checked_sum(const Tensor& a, const Tensor& b) {
  return checked("add", a + b, reference::add(a, b));
}

/// A network's layers, by name.
class CheckedLayers {
 public:
  explicit CheckedLayers(const nn::Layer& net)
      : state_(net.state_dict()), training_(net.is_training()) {}

  [[nodiscard]] Tensor weight(const std::string& name) const { return state_.at(name + ".weight"); }

  [[nodiscard]] Tensor linear(const std::string& name, const Tensor& x) const {
    const Formula product = reference::linear(x, weight(name));
    if (!state_.contains(name + ".bias"))
      return checked(name, weft::linear(x, weight(name)), product);
    const Array shift = bias(name);
    return checked(
        name, weft::linear(x, weight(name), bias(name)),
        {product.shape, [&](int64_t i) { return product.at(i) + shift[i % shift.size()]; }});
  }

  [[nodiscard]] Tensor conv(const std::string& name, const Tensor& x, int64_t stride) const {
    const int64_t padding = weight(name).size(2) / 2;
    return checked(name, conv2d(x, weight(name), {}, {.stride = stride, .padding = padding}),
                   reference::conv2d(x, weight(name), padding, stride));
  }

  [[nodiscard]] Tensor batch_norm(const std::string& name, const Tensor& x) const {
    const Tensor means = training_ ? Tensor() : state_.at(name + ".running_mean");
    const Tensor variances = training_ ? Tensor() : state_.at(name + ".running_var");
    const Array values = x;
    return checked(
        name,
        weft::batch_norm(x, means, variances, weight(name), bias(name), {.training = training_}),
        reference::batch_norm(
            values, training_ ? Array(reference::channel_means(values)) : Array(means),
            training_ ? Array(reference::channel_variances(values)) : Array(variances),
            weight(name), bias(name)));
  }

  [[nodiscard]] Tensor layer_norm(const std::string& name, const Tensor& x) const {
    return checked(name, weft::layer_norm(x, {x.size(1)}, weight(name), bias(name)),
                   reference::layer_norm_rows(x, weight(name), bias(name)));
  }

 private:
  [[nodiscard]] Tensor bias(const std::string& name) const { return state_.at(name + ".bias"); }

  NamedTensors state_;
  bool training_;
};

Tensor residual_block(const CheckedLayers& layers, const std::string& block, Tensor x,
                      int64_t stride) {
  Tensor y = layers.batch_norm(block + "bn1", layers.conv(block + "conv1", x, stride));
  y = layers.batch_norm(block + "bn2", layers.conv(block + "conv2", checked_relu(y), 1));
  if (stride > 1) {
    x = layers.batch_norm(block + "downsample.1", layers.conv(block + "downsample.0", x, stride));
  }
  return checked_relu(checked_sum(x, y));
}

/// `x` has a row for each token, and `heads` is [N, T, 3, heads, E].
Tensor transformer_block(const CheckedLayers& layers, const std::string& block, Tensor x,
                         const Shape& heads) {
  Tensor y = layers.linear(block + "attn.c_attn", layers.layer_norm(block + "ln_1", x));
  const std::vector<Tensor> qkv = unbind(y.view(heads).permute({2, 0, 3, 1, 4}));
  y = checked(block + "attn",
              scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], {.is_causal = true}),
              reference::causal_attention(qkv[0], qkv[1], qkv[2]));
  x = checked_sum(x, layers.linear(block + "attn.c_proj", y.transpose(1, 2).reshape(x.shape())));

  y = layers.linear(block + "mlp.c_fc", layers.layer_norm(block + "ln_2", x));
  y = checked("gelu", gelu(y, {.approximate = Approximation::tanh}), reference::gelu_by_tanh(y));
  return checked_sum(x, layers.linear(block + "mlp.c_proj", y));
}

}  // namespace

Formula resnet18_layer_by_layer(const nn::Layer& net, const Tensor& images) {
  const CheckedLayers layers(net);
  Tensor x = checked_relu(layers.batch_norm("bn1", layers.conv("conv1", images, 2)));
  x = checked("max_pool2d", max_pool2d(x, 3, {.stride = 2, .padding = 1}),
              reference::max_pool2d(x, 3, 2, 1));
  for (const int stage : {1, 2, 3, 4}) {
    const std::string name = "layer" + std::to_string(stage);
    x = residual_block(layers, name + ".0.", x, stage == 1 ? 1 : 2);
    x = residual_block(layers, name + ".1.", x, 1);
  }
  x = checked("mean", mean(x, {2, 3}), reference::mean_of_planes(x));
  return reference::same(layers.linear("fc", x));
}

Formula gpt_layer_by_layer(const nn::Layer& net, const examples::DecoderSizes& sizes,
                           const Tensor& tokens) {
  const CheckedLayers layers(net);
  const Tensor table = layers.weight("wte");
  Tensor x = checked("wte", table[tokens.flatten()], reference::pick_rows(table, tokens));
  const Tensor positions = layers.weight("wpe").narrow(0, 0, tokens.size(1));
  x = checked_sum(x.view({tokens.size(0), -1, sizes.width}), positions).flatten(0, 1);
  for (int64_t i = 0; i < sizes.layers; ++i) {
    x = transformer_block(layers, "h." + std::to_string(i) + ".", x,
                          {tokens.size(0), tokens.size(1), 3, sizes.heads, -1});
  }
  return reference::same(layers.linear("lm_head", layers.layer_norm("ln_f", x)));
}

}  // namespace bench
