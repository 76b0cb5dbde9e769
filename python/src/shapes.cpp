// Shape and index ops.

#include "bindings.h"
#include "weft/ops/indexing.h"
#include "weft/ops/shape.h"

namespace weft::python {
namespace {

using In = const Tensor&;

void bind_pieces(nb::module_& m) {
  def(m, "cat", &cat, "tensors"_a, "dim"_a = 0);
  def(m, "stack", &stack, "tensors"_a, "dim"_a = 0);
  def(m, "split", nb::overload_cast<Tensor, int64_t, int64_t>(&split), "tensor"_a,
      "split_size_or_sections"_a, "dim"_a = 0);
  def(m, "split", nb::overload_cast<Tensor, const std::vector<int64_t>&, int64_t>(&split),
      "tensor"_a, "split_size_or_sections"_a, "dim"_a = 0);
  def(m, "chunk", &chunk, "input"_a, "chunks"_a, "dim"_a = 0);
  def(m, "unbind", &unbind, "input"_a, "dim"_a = 0);
  def(m, "diagonal", &diagonal, "input"_a, "offset"_a = 0, "dim1"_a = 0, "dim2"_a = 1);
}

void bind_rearrangements(nb::module_& m) {
  def(m, "repeat", &repeat, "input"_a, "repeats"_a);
  def(m, "flip", &flip, "input"_a, "dims"_a);
  def(m, "roll", &roll, "input"_a, "shifts"_a, "dims"_a = nb::tuple());

  const auto interleaved = [](In x, const Operand& repeats, std::optional<int64_t> dim,
                              std::optional<int64_t> output_size) {
    const RepeatInterleaveOptions options{.output_size = output_size};
    return dim ? repeat_interleave(x, repeats, *dim, options)
               : repeat_interleave(x, repeats, options);
  };
  def(m, "repeat_interleave", interleaved, "input"_a, "repeats"_a, "dim"_a = nb::none(),
      nb::kw_only(), "output_size"_a = nb::none());

  const auto padded = [](In x, const std::vector<int64_t>& amounts, const std::string& mode,
                         std::optional<Scalar> value) {
    using enum PadMode;
    const auto chosen = choose<PadMode>("pad", mode,
                                        {{"constant", constant},
                                         {"reflect", reflect},
                                         {"replicate", replicate},
                                         {"circular", circular}});
    return pad(x, amounts, {.mode = chosen, .value = value.value_or(0)});
  };
  def(m, "pad", padded, "input"_a, "pad"_a, "mode"_a = "constant", "value"_a = nb::none());
}

void bind_scatters(nb::module_& m) {
  const auto added = [](In x, int64_t dim, In index, In source, Scalar alpha) {
    return index_add(x, dim, index, source, {.alpha = alpha});
  };
  def(m, "index_add", added, "input"_a, "dim"_a, "index"_a, "source"_a, nb::kw_only(),
      "alpha"_a = 1);

  for (const char* keyword : {"src", "value"}) {
    def(m, "scatter", &scatter, "input"_a, "dim"_a, "index"_a, nb::arg(keyword));
  }
  def(m, "scatter_add", &scatter_add, "input"_a, "dim"_a, "index"_a, "src"_a);

  const auto reduced = [](In x, int64_t dim, In index, In src, const std::string& reduce,
                          bool include_self) {
    using enum ScatterReduction;
    const auto chosen = choose<ScatterReduction>(
        "scatter_reduce", reduce,
        {{"sum", sum}, {"prod", prod}, {"mean", mean}, {"amax", amax}, {"amin", amin}});
    return scatter_reduce(x, dim, index, src, chosen, {.include_self = include_self});
  };
  def(m, "scatter_reduce", reduced, "input"_a, "dim"_a, "index"_a, "src"_a, "reduce"_a,
      nb::kw_only(), "include_self"_a = true);
}

void bind_selections(nb::module_& m) {
  def(m, "index_select", &index_select, "input"_a, "dim"_a, "index"_a);
  def(m, "gather", &gather, "input"_a, "dim"_a, "index"_a);
  def(m, "masked_fill", &masked_fill, "input"_a, "mask"_a, "value"_a);
  def(m, "masked_select", &masked_select, "input"_a, "mask"_a);
  def(m, "nonzero", &nonzero, "input"_a);
  const auto encoded = [](In labels, int64_t num_classes, DType dtype) {
    return one_hot(labels, num_classes, {.dtype = dtype});
  };
  def(m, "one_hot", encoded, "tensor"_a, "num_classes"_a = -1, nb::kw_only(), "dtype"_a = int64);
}

}  // namespace

void bind_shapes(nb::module_& m) {
  bind_pieces(m);
  bind_rearrangements(m);
  bind_scatters(m);
  bind_selections(m);
}

}  // namespace weft::python
