// A thread has one element of the result, and neighbouring threads have neighbours in memory.

#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/threads.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

template <class T>
struct Plan {
  /// An element's offset, that of its plane in `x`, its row and its column.
  Offsets<4> elements;
  int64_t row_step;
  int64_t column_step;
  kernel::BlendTables<T> down;
  kernel::BlendTables<T> across;
};

template <class T>
__global__ void blend(const __grid_constant__ Plan<T> plan, Reals<T> x, Reals<T> y) {
  for (const int64_t i : each_thread(plan.elements.count())) {
    const auto [to, plane, row, column] = plan.elements[i];
    T sum = 0;
    for (int64_t c = plan.across.starts[column]; c < plan.across.starts[column + 1]; ++c) {
      const int64_t top = plane + plan.across.sources[c] * plan.column_step;
      T of_column = 0;
      for (int64_t r = plan.down.starts[row]; r < plan.down.starts[row + 1]; ++r) {
        of_column += plan.down.weights[r] * x.load(top + plan.down.sources[r] * plan.row_step);
      }
      sum += plan.across.weights[c] * of_column;
    }
    y.store(to, sum);
  }
}

}  // namespace

void run(Gpu& gpu, const kernel::Blend& /*op*/, Views in, Views out) {
  const Strides& read = in[0].strides;
  const View& y = out[0];
  const Axes<4> axes(y.shape, memory_order(y),
                     {y.strides, Strides{read[0], read[1], 0, 0}, unit_strides(y.shape, 2),
                      unit_strides(y.shape, 3)});
  visit_float_dtype(y.dtype, [&]<class T>() {
    const Plan<T> plan{Offsets(axes), read[2], read[3], kernel::BlendTables<T>::of(in, 1),
                       kernel::BlendTables<T>::of(in, 4)};
    launch(gpu, blend<T>, thread_for_each(y.numel()), plan, in[0], y);
  });
}

}  // namespace weft::cuda
