#include "weft/nn/transformer.h"

#include "nn/construction.h"
#include "nn/member_visitor.h"
#include "weft/ops/activation.h"

namespace weft::nn {
namespace {

Linear linear_for(int64_t inputs, int64_t outputs, const TransformerEncoderLayerOptions& options) {
  return {
      inputs, outputs, {.bias = options.bias, .device = options.device, .dtype = options.dtype}};
}

LayerNorm norm_for(int64_t d_model, const TransformerEncoderLayerOptions& options) {
  return LayerNorm(d_model, {.eps = options.layer_norm_eps,
                             .bias = options.bias,
                             .device = options.device,
                             .dtype = options.dtype});
}

/// Copies what a state dict leaves out: which tensors learn, and which modules are in training.
void copy_modes(const Module& source, Module& copy) {
  const weft::detail::MemberVisitor from(source);
  const weft::detail::MemberVisitor to(copy);
  for (size_t i = 0; i < to.tensors.size(); ++i) {
    to.tensors[i].tensor.requires_grad_(from.tensors[i].tensor.requires_grad());
  }
  for (size_t i = 0; i < to.modules.size(); ++i) {
    to.modules[i].module->train(from.modules[i].module->is_training());
  }
}

}  // namespace

TransformerEncoderLayer::TransformerEncoderLayer(int64_t d_model, int64_t nhead,
                                                 const TransformerEncoderLayerOptions& options)
    : self_attn(d_model, nhead,
                {.dropout = options.dropout,
                 .bias = options.bias,
                 .batch_first = options.batch_first,
                 .device = options.device,
                 .dtype = options.dtype}),
      linear1(linear_for(d_model, options.dim_feedforward, options)),
      dropout(options.dropout),
      linear2(linear_for(options.dim_feedforward, d_model, options)),
      norm1(norm_for(d_model, options)),
      norm2(norm_for(d_model, options)),
      dropout1(options.dropout),
      dropout2(options.dropout),
      nhead_(nhead),
      options_(options) {}

Tensor TransformerEncoderLayer::operator()(Tensor x, const EncodeLayerOptions& options) {
  const auto attend = [&](const Tensor& tokens) {
    return dropout1(self_attn(tokens, tokens, tokens,
                              {.key_padding_mask = options.src_key_padding_mask,
                               .need_weights = false,
                               .attn_mask = options.src_mask,
                               .is_causal = options.is_causal})
                        .output);
  };
  const auto feed_forward = [&](Tensor tokens) {
    Tensor y = linear1(std::move(tokens));
    y = options_.activation == Activation::relu ? relu(std::move(y)) : gelu(std::move(y));
    return dropout2(linear2(dropout(std::move(y))));
  };
  if (options_.norm_first) {
    x = attend(norm1(x)) + x;
    return feed_forward(norm2(x)) + x;
  }
  x = norm1(attend(x) + x);
  return norm2(feed_forward(x) + x);
}

Tensor TransformerEncoderLayer::forward(Tensor x) { return (*this)(std::move(x), {}); }

void TransformerEncoderLayer::members(Members& m) {
  m("self_attn", self_attn)("linear1", linear1)("dropout", dropout)("linear2", linear2);
  m("norm1", norm1)("norm2", norm2)("dropout1", dropout1)("dropout2", dropout2);
}

TransformerEncoder::TransformerEncoder(const TransformerEncoderLayer& encoder_layer,
                                       int64_t num_layers, TransformerEncoderOptions options)
    : norm(std::move(options.norm)) {
  require_size("TransformerEncoder", "num_layers", num_layers, 1);
  // Built on meta, so that no weights are drawn only to be replaced.
  TransformerEncoderLayerOptions twin = encoder_layer.options_;
  twin.device = Device::meta();
  twin.dtype = encoder_layer.linear1.weight.dtype();
  for (int64_t i = 0; i < num_layers; ++i) {
    layers.emplace_back(encoder_layer.linear1.in_features(), encoder_layer.nhead_, twin)
        .load_state_dict(encoder_layer.state_dict());
    copy_modes(encoder_layer, layers.back());
  }
}

Tensor TransformerEncoder::operator()(Tensor x, const EncodeOptions& options) {
  for (TransformerEncoderLayer& layer : layers) {
    x = layer(std::move(x), {.src_mask = options.mask,
                             .src_key_padding_mask = options.src_key_padding_mask,
                             .is_causal = options.is_causal});
  }
  return norm ? (*norm)(std::move(x)) : x;
}

Tensor TransformerEncoder::forward(Tensor x) { return (*this)(std::move(x), {}); }

void TransformerEncoder::members(Members& m) { m("layers", layers)("norm", norm); }

}  // namespace weft::nn
