#include "backends/cpu/kernels.h"
#include "core/convert.h"
#include "core/dtype.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// Counts in `Number` and stores in the view's dtype.
template <class Number>
void count_into(const View& view, Number start, Number step) {
  using Signed = std::conditional_t<std::is_integral_v<Number>, int64_t, double>;
  visit_dtype(view.dtype, [&]<class T>() {
    parallel_for(view.numel(), grain_for(1), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        view.as<T>()[i] = convert<T>(static_cast<Signed>(start + static_cast<Number>(i) * step));
      }
    });
  });
}

}  // namespace

void run(const kernel::Arange& op, Views /*in*/, Views out) {
  if (op.start.dtype() == float64 || op.step.dtype() == float64) {
    count_into(out[0], op.start.to<double>(), op.step.to<double>());
  } else {
    // Unsigned, since `i * step` may overflow on the way to a sum that fits.
    count_into(out[0], op.start.to<uint64_t>(), op.step.to<uint64_t>());
  }
}

}  // namespace weft::cpu
