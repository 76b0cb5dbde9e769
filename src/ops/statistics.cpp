// Reductions that are composed of others. Half types are widened on the way in and rounded once.

#include <algorithm>
#include <cmath>

#include "core/tensor_impl.h"
#include "ops/autocast.h"
#include "ops/checks.h"
#include "ops/reduction.h"
#include "ops/views.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"

namespace weft {
namespace {

/// A power of values that are not negative. At zero, where its slope may be infinite, it is flat.
Tensor guarded_power(Tensor x, double exponent) {
  const auto power = [&](Tensor base) {
    return exponent == 0.5 ? sqrt(std::move(base)) : pow(std::move(base), exponent);
  };
  if (!x.requires_grad()) return power(std::move(x));
  const Tensor is_zero = x == 0;
  return where(is_zero, std::pow(0.0, exponent), power(where(is_zero, 1, std::move(x))));
}

/// In the compute dtype.
Tensor variance(const Tensor& x, const ReducedDims& over, double correction) {
  require_floating(over.op, "x", x.dtype());
  const DType wide = compute_dtype(x.dtype());
  // The mean is rounded, perhaps by as much as the spread. What that leaves is then taken out too.
  Tensor centred = x - reduce(Reducer::mean, x.detach(), over.kept(), wide);
  const Tensor residue = reduce(Reducer::mean, centred, over.kept());
  centred = std::move(centred) - residue;
  const double freedom = std::max(static_cast<double>(over.count_in(x.shape())) - correction, 0.0);
  return reduce(Reducer::sum_of_squares, centred, over) / freedom;
}

/// In the compute dtype, or one that loses nothing.
Tensor wide_norm(const Tensor& x, const ReducedDims& over, double p) {
  require_floating(over.op, "x", x.dtype());
  if (p < 0) over.require_elements(x.shape());
  const DType wide = compute_dtype(x.dtype());
  if (p == 2) return guarded_power(reduce(Reducer::sum_of_squares, x, over, wide), 0.5);
  if (p == 1) return reduce(Reducer::sum, abs(x), over);
  if (p == 0) return reduce(Reducer::sum, x != 0, over, int64);
  if (std::isinf(p)) return extreme(p > 0 ? Reducer::max : Reducer::min, abs(x), over);
  return guarded_power(reduce(Reducer::sum, guarded_power(abs(x.to(wide)), p), over), 1 / p);
}

}  // namespace

template <class>
Tensor var(Tensor x, const Dims& dims, const VarOptions& options) {
  return variance(x, {"var", x, dims, options.keepdim}, options.correction).to(x.dtype());
}

template <class>
Tensor stddev(Tensor x, const Dims& dims, const VarOptions& options) {
  const ReducedDims over("stddev", x, dims, options.keepdim);
  return guarded_power(variance(x, over, options.correction), 0.5).to(x.dtype());
}

template <class>
Tensor norm(Tensor x, const Dims& dims, const NormOptions& options) {
  const ReducedDims over("norm", x, dims, options.keepdim);
  x = options.dtype ? x.to(*options.dtype) : autocast_up(std::move(x));
  return wide_norm(x, over, options.p).to(x.dtype());
}

template <class>
Tensor normalize(Tensor x, const Dims& dims, const NormalizeOptions& options) {
  x = autocast_up(std::move(x));
  Tensor length = wide_norm(x, {"normalize", x, dims, true}, options.p).to(x.dtype());
  return std::move(x) / maximum(std::move(length), options.eps);
}

template <class>
Tensor logsumexp(Tensor x, const Dims& dims, const ReduceOptions& options) {
  const ReducedDims over("logsumexp", x, dims, options.keepdim);
  x = autocast_up(std::move(x));
  const DType dtype = is_floating_point(x.dtype()) ? x.dtype() : float32;
  x = x.to(compute_dtype(dtype));
  if (x.numel() == 0) return log(reduce(Reducer::sum, x, over)).to(dtype);

  // Any finite shift gives the same result, so it carries no gradient.
  const Tensor largest = reduce(Reducer::max, x.detach(), over.kept());
  const Tensor shift = where(isinf(largest), 0, largest);
  Tensor total = reduce(Reducer::sum, exp(std::move(x) - shift), over);
  const Shape shape = total.shape();
  return (log(std::move(total)) + reshaped(shift, shape)).to(dtype);
}

template Tensor var(Tensor, const Dims&, const VarOptions&);
template Tensor stddev(Tensor, const Dims&, const VarOptions&);
template Tensor norm(Tensor, const Dims&, const NormOptions&);
template Tensor normalize(Tensor, const Dims&, const NormalizeOptions&);
template Tensor logsumexp(Tensor, const Dims&, const ReduceOptions&);

Tensor var(Tensor x, const VarOptions& options) { return var(std::move(x), Dims{}, options); }
Tensor stddev(Tensor x, const VarOptions& options) { return stddev(std::move(x), Dims{}, options); }
Tensor norm(Tensor x, const NormOptions& options) { return norm(std::move(x), Dims{}, options); }
Tensor normalize(Tensor x, const NormalizeOptions& options) {
  return normalize(std::move(x), 1, options);
}
Tensor logsumexp(Tensor x, const ReduceOptions& options) {
  return logsumexp(std::move(x), Dims{}, options);
}

}  // namespace weft
