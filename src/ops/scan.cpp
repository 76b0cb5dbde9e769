// Running sums and products. The derivative of a running product is a linear recurrence run the
// other way, and so is that recurrence's own. Nothing divides, so zeros are right to every order.

#include "ops/scan.h"

#include "dispatch/apply.h"
#include "ops/autocast.h"
#include "ops/reduction.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/reduction.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

using kernel::Recurrence;

/// Each element's predecessor along `dim`, or in `reverse` its successor; `edge` where it has none.
Tensor neighbours(const Tensor& x, int dim, bool reverse, double edge) {
  if (x.numel() == 0) return x;
  const Tensor border = full_like(x.narrow(dim, 0, 1), edge);
  const Tensor rest = x.narrow(dim, reverse ? 1 : 0, x.size(dim) - 1);
  return reverse ? cat({rest, border}, dim) : cat({border, rest}, dim);
}

/// x, [links] -> y
struct Scan : kernel::Scan {
  std::string_view name;

  [[nodiscard]] static Layout infer(Inputs in) { return dense_like(in[0], in[0].dtype); }
  [[nodiscard]] kernel::Scan kernel(Inputs /*in*/) const { return *this; }

  [[nodiscard]] Saves saves(int /*input*/) const {
    if (recurrence == Recurrence::sum) return {};
    return Saves::input(recurrence == Recurrence::product ? 0 : 1) | Saves::output();
  }
  void derive(Backward& b) const {
    const Scan back{{Recurrence::linear, dim, !reverse}, name};
    if (recurrence == Recurrence::sum) {
      b.give(0, apply(Scan{{Recurrence::sum, dim, !reverse}, name}, b.gradient()));
    } else if (recurrence == Recurrence::product) {
      const Tensor links = reverse ? neighbours(b.input(0), dim, false, 1) : b.input(0);
      b.give(0, apply(back, b.gradient(), links) * neighbours(b.output(), dim, reverse, 1));
    } else {
      Tensor g = apply(back, b.gradient(), b.input(1));
      if (b.needs(1)) {
        b.give(1, reverse ? b.output() * neighbours(g, dim, false, 0)
                          : g * neighbours(b.output(), dim, false, 0));
      }
      if (b.needs(0)) b.give(0, std::move(g));
    }
  }
};

Tensor running(std::string_view op, Recurrence recurrence, Tensor x, int64_t dim,
               const ScanOptions& options) {
  const int d = wrap_dim(op, dim, impl(x, op).rank());
  if (!options.dtype) x = autocast_up(std::move(x));
  x = x.to(options.dtype.value_or(accumulated_dtype(x.dtype())));
  return x.dim() == 0 ? x.clone() : apply(Scan{{recurrence, d, false}, op}, std::move(x));
}

}  // namespace

Tensor products_of_others(const Tensor& x, int dim) {
  const auto from_one_end = [&](bool reverse) {
    return neighbours(apply(Scan{{Recurrence::product, dim, reverse}, "prod"}, x), dim, reverse, 1);
  };
  return from_one_end(false) * from_one_end(true);
}

Tensor cumsum(Tensor x, int64_t dim, const ScanOptions& options) {
  return running("cumsum", Recurrence::sum, std::move(x), dim, options);
}

Tensor cumprod(Tensor x, int64_t dim, const ScanOptions& options) {
  return running("cumprod", Recurrence::product, std::move(x), dim, options);
}

}  // namespace weft
