#include <algorithm>
#include <cmath>

#include "backends/cpu/block.h"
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

void run(const kernel::Linspace& op, Views /*in*/, Views out) {
  const double step = (op.end - op.start) / static_cast<double>(std::max<int64_t>(op.intervals, 1));
  const int64_t half = (op.intervals + 1) / 2;
  const auto point = [&](int64_t i) {
    if (i == 0 || i == op.intervals) return i == 0 ? op.start : op.end;
    return i < half ? op.start + step * static_cast<double>(i)
                    : op.end - step * static_cast<double>(op.intervals - i);
  };
  const View& y = out[0];
  parallel_for(y.numel(), grain_for(op.base ? 40 : 2), [&](int64_t begin, int64_t end) {
    double values[block_capacity];
    for (int64_t first = begin; first < end; first += block_capacity) {
      const int64_t count = std::min(block_capacity, end - first);
      for (int64_t i = 0; i < count; ++i) values[i] = point(first + i);
      // The C library's, which is exact where an integer dtype needs it to be.
      for (int64_t i = 0; op.base && i < count; ++i) values[i] = std::pow(*op.base, values[i]);
      copy_block(Block::dense(values, float64, count),
                 Block::dense(y.data, y.dtype, count).from(0, first), 1, count);
    }
  });
}

}  // namespace weft::cpu
