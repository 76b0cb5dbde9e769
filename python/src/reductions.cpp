// Reductions, scans, softmax and sorting.

#include "bindings.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"
#include "weft/ops/softmax.h"
#include "weft/ops/sort.h"

namespace weft::python {
namespace {

using OptionalDims = const std::optional<Dims>&;

/// The two overloads of a reduction, which Python picks between by whether `dim` is `None`.
template <class Options>
struct Reduction {
  const char* name;
  Tensor (*whole)(Tensor, const Options&);
  Tensor (*over)(Tensor, const Dims&, const Options&);

  Tensor operator()(const Tensor& x, OptionalDims dim, const Options& options) const {
    return dim ? over(x, *dim, options) : whole(x, options);
  }
};
template <class Options>
using Reductions = std::initializer_list<Reduction<Options>>;

void bind_sums(nb::module_& m) {
  for (const auto& op : Reductions<SumOptions>{{"sum", sum, sum},
                                               {"nansum", nansum, nansum},
                                               {"mean", mean, mean},
                                               {"prod", prod, prod}}) {
    const auto reduce = [op](const Tensor& x, OptionalDims dim, bool keepdim, OptionalDType dtype) {
      return op(x, dim, {.keepdim = keepdim, .dtype = dtype});
    };
    def(m, op.name, reduce, "input"_a, "dim"_a = nb::none(), "keepdim"_a = false, nb::kw_only(),
        "dtype"_a = nb::none());
  }

  for (const auto& op : Reductions<ReduceOptions>{
           {"amax", amax, amax},
           {"amin", amin, amin},
           {"all", all, all},
           {"any", any, any},
           {"logsumexp", logsumexp, logsumexp},
       }) {
    const auto reduce = [op](const Tensor& x, OptionalDims dim, bool keepdim) {
      return op(x, dim, {.keepdim = keepdim});
    };
    def(m, op.name, reduce, "input"_a, "dim"_a = nb::none(), "keepdim"_a = false);
  }
}

void bind_spreads(nb::module_& m) {
  for (const auto& op : Reductions<VarOptions>{{"var", var, var}, {"std", stddev, stddev}}) {
    const auto corrected = [op](const Tensor& x, OptionalDims dim, std::optional<double> correction,
                                bool keepdim) {
      return op(x, dim, {.correction = correction.value_or(1), .keepdim = keepdim});
    };
    def(m, op.name, corrected, "input"_a, "dim"_a = nb::none(), nb::kw_only(), "correction"_a = 1.0,
        "keepdim"_a = false);
    const auto older = [op](const Tensor& x, OptionalDims dim, bool unbiased, bool keepdim) {
      return op(x, dim, {.correction = unbiased ? 1.0 : 0.0, .keepdim = keepdim});
    };
    def(m, op.name, older, "input"_a, "dim"_a = nb::none(), "unbiased"_a = true,
        "keepdim"_a = false);
  }

  const auto length = [](const Tensor& x, double p, OptionalDims dim, bool keepdim,
                         OptionalDType dtype) {
    const NormOptions options{.p = p, .keepdim = keepdim, .dtype = dtype};
    return dim ? norm(x, *dim, options) : norm(x, options);
  };
  def(m, "norm", length, "input"_a, "p"_a = NormOptions().p, "dim"_a = nb::none(),
      "keepdim"_a = false, nb::kw_only(), "dtype"_a = nb::none());

  const auto unit = [](const Tensor& x, double p, const Dims& dim, double eps) {
    return normalize(x, dim, {.p = p, .eps = eps});
  };
  def(m, "normalize", unit, "input"_a, "p"_a = NormalizeOptions().p, "dim"_a = 1,
      "eps"_a = NormalizeOptions().eps);
}

template <class Dim>
void def_extreme(nb::module_& m, const char* name, Tensor (*whole)(Tensor, const ReduceOptions&),
                 ValuesAndIndices (*along)(Tensor, Dim, const ReduceOptions&),
                 Tensor (*pairwise)(Operand, Operand)) {
  def(m, name, [whole](const Tensor& x) { return whole(x, {}); }, "input"_a);
  const auto of_two = [pairwise](const Tensor& a, const Tensor& b) { return pairwise(a, b); };
  def(m, name, of_two, "input"_a, "other"_a);
  const auto with_indices = [along](const Tensor& x, int64_t dim, bool keepdim) {
    return along(x, dim, {.keepdim = keepdim});
  };
  def(m, name, with_indices, "input"_a, "dim"_a, "keepdim"_a = false);
}

template <class Dim>
void def_position(nb::module_& m, const char* name, Tensor (*whole)(Tensor, const ReduceOptions&),
                  Tensor (*along)(Tensor, Dim, const ReduceOptions&)) {
  const auto find = [whole, along](const Tensor& x, std::optional<int64_t> dim, bool keepdim) {
    return dim ? along(x, *dim, {.keepdim = keepdim}) : whole(x, {.keepdim = keepdim});
  };
  def(m, name, find, "input"_a, "dim"_a = nb::none(), "keepdim"_a = false);
}

void bind_orders(nb::module_& m) {
  def_extreme(m, "max", max, max, maximum);
  def_extreme(m, "min", min, min, minimum);
  def_position(m, "argmax", argmax, argmax);
  def_position(m, "argmin", argmin, argmin);

  const auto sorted = [](const Tensor& x, int64_t dim, bool descending, bool stable) {
    return sort(x, dim, {.descending = descending, .stable = stable});
  };
  def(m, "sort", sorted, "input"_a, "dim"_a = -1, "descending"_a = false, nb::kw_only(),
      "stable"_a = false);
  const auto order = [](const Tensor& x, int64_t dim, bool descending, bool stable) {
    return argsort(x, dim, {.descending = descending, .stable = stable});
  };
  def(m, "argsort", order, "input"_a, "dim"_a = -1, "descending"_a = false, nb::kw_only(),
      "stable"_a = false);
  const auto top = [](const Tensor& x, int64_t k, int64_t dim, bool largest, bool in_order) {
    return topk(x, k, dim, {.largest = largest, .sorted = in_order});
  };
  def(m, "topk", top, "input"_a, "k"_a, "dim"_a = -1, "largest"_a = true, "sorted"_a = true);
}

template <class Options>
void def_along(nb::module_& m, const char* name, Tensor (*op)(Tensor, int64_t, const Options&)) {
  const auto along = [op](const Tensor& x, int64_t dim, OptionalDType dtype) {
    return op(x, dim, {.dtype = dtype});
  };
  def(m, name, along, "input"_a, "dim"_a, "dtype"_a = nb::none());
}

}  // namespace

void bind_reductions(nb::module_& m) {
  bind_sums(m);
  bind_spreads(m);
  bind_orders(m);
  def_along(m, "cumsum", cumsum);
  def_along(m, "cumprod", cumprod);
  def_along(m, "softmax", softmax);
  def_along(m, "log_softmax", log_softmax);
}

}  // namespace weft::python
