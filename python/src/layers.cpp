// Norms, attention, embeddings and dropout.

#include "bindings.h"
#include "weft/ops/attention.h"
#include "weft/ops/dropout.h"
#include "weft/ops/embedding.h"
#include "weft/ops/normalization.h"

namespace weft::python {
namespace {

using In = const Tensor&;

void bind_norms(nb::module_& m) {
  const auto weight = "weight"_a = nb::none();
  const auto bias = "bias"_a = nb::none();
  const auto eps = "eps"_a = LayerNormOptions().eps;
  const auto momentum = "momentum"_a = BatchNormOptions().momentum;

  const auto by_layer = [](In x, const Shape& shape, Maybe w, Maybe b, double epsilon) {
    return layer_norm(x, shape, or_absent(w), or_absent(b), {.eps = epsilon});
  };
  def(m, "layer_norm", by_layer, "input"_a, "normalized_shape"_a, weight, bias, eps);

  const auto by_rms = [](In x, const Shape& shape, Maybe w, std::optional<double> epsilon) {
    return rms_norm(x, shape, or_absent(w), {.eps = epsilon});
  };
  def(m, "rms_norm", by_rms, "input"_a, "normalized_shape"_a, weight, "eps"_a = nb::none());

  const auto by_group = [](In x, int64_t groups, Maybe w, Maybe b, double epsilon) {
    return group_norm(x, groups, or_absent(w), or_absent(b), {.eps = epsilon});
  };
  def(m, "group_norm", by_group, "input"_a, "num_groups"_a, weight, bias, eps);

  const auto by_batch = [](In x, Maybe mean, Maybe var, Maybe w, Maybe b, bool training,
                           double share, double epsilon) {
    return batch_norm(x, or_absent(mean), or_absent(var), or_absent(w), or_absent(b),
                      {.training = training, .momentum = share, .eps = epsilon});
  };
  def(m, "batch_norm", by_batch, "input"_a, "running_mean"_a.none(), "running_var"_a.none(), weight,
      bias, "training"_a = false, momentum, eps);

  const auto by_instance = [](In x, Maybe mean, Maybe var, Maybe w, Maybe b, bool use_input_stats,
                              double share, double epsilon) {
    return instance_norm(x, or_absent(mean), or_absent(var), or_absent(w), or_absent(b),
                         {.use_input_stats = use_input_stats, .momentum = share, .eps = epsilon});
  };
  def(m, "instance_norm", by_instance, "input"_a, "running_mean"_a = nb::none(),
      "running_var"_a = nb::none(), weight, bias, "use_input_stats"_a = true, momentum, eps);
}

void bind_embeddings(nb::module_& m) {
  const auto looked_up = [](In indices, In weight, std::optional<int64_t> padding_idx) {
    return embedding(indices, weight, {.padding_idx = padding_idx});
  };
  def(m, "embedding", looked_up, "input"_a, "weight"_a, "padding_idx"_a = nb::none());

  const auto by_position = [](In x, double base, bool interleaved, int64_t offset,
                              Maybe positions) {
    return rotary_embedding(x, {.base = base,
                                .interleaved = interleaved,
                                .offset = offset,
                                .positions = or_absent(positions)});
  };
  def(m, "rotary_embedding", by_position, "input"_a, nb::kw_only(),
      "base"_a = RotaryEmbeddingOptions().base, "interleaved"_a = false, "offset"_a = 0,
      "positions"_a = nb::none());
  const auto by_angle = [](In x, In cos, In sin, bool interleaved) {
    return rotary_embedding(x, cos, sin, {.interleaved = interleaved});
  };
  def(m, "rotary_embedding", by_angle, "input"_a, "cos"_a, "sin"_a, nb::kw_only(),
      "interleaved"_a = false);
}

}  // namespace

void bind_layers(nb::module_& m) {
  bind_norms(m);
  bind_embeddings(m);

  const auto attended = [](In query, In key, In value, Maybe mask, double dropout_p, bool is_causal,
                           std::optional<double> scale, bool enable_gqa) {
    return scaled_dot_product_attention(query, key, value,
                                        {.attn_mask = or_absent(mask),
                                         .dropout_p = dropout_p,
                                         .is_causal = is_causal,
                                         .scale = scale,
                                         .enable_gqa = enable_gqa});
  };
  def(m, "scaled_dot_product_attention", attended, "query"_a, "key"_a, "value"_a,
      "attn_mask"_a = nb::none(), "dropout_p"_a = 0.0, "is_causal"_a = false, nb::kw_only(),
      "scale"_a = nb::none(), "enable_gqa"_a = false);

  const auto dropped = [](In x, double p, bool training, Generator* generator) {
    return dropout(x, {.p = p, .training = training, .generator = generator});
  };
  def(m, "dropout", dropped, "input"_a, "p"_a = DropoutOptions().p, "training"_a = true,
      nb::kw_only(), "generator"_a = nb::none());
}

}  // namespace weft::python
