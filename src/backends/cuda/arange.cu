#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"

namespace weft::cuda {
namespace {

template <class T>
__global__ void count_from(T start, T step, Elements<T> y, int64_t count) {
  // Integers wrap, since `i * step` may overflow on the way to a sum that fits.
  for (const int64_t i : each_thread(count)) {
    y.store(i, Sum()(start, Product()(static_cast<T>(i), step)));
  }
}

/// CUDA's `pow` may be off in the last places, which would turn 100 into the integer 99.
__device__ double power(double base, double exponent) {
  const double result = pow(base, exponent);
  const bool is_whole = base == trunc(base) && exponent == trunc(exponent) && exponent >= 0;
  if (!is_whole || fabs(base) < 2 || fabs(result) > 0x1p63) return result;
  double product = 1;
  for (int i = 0; i < static_cast<int>(exponent); ++i) product *= base;
  return product;
}

__global__ void space_evenly(kernel::Linspace op, double step, Elements<double> y, int64_t count) {
  for (const int64_t i : each_thread(count)) {
    double point = i < (op.intervals + 1) / 2
                       ? op.start + step * static_cast<double>(i)
                       : op.end - step * static_cast<double>(op.intervals - i);
    if (i == 0 || i == op.intervals) point = i == 0 ? op.start : op.end;
    y.store(i, op.base ? power(*op.base, point) : point);
  }
}

}  // namespace

void run(Gpu& gpu, const kernel::Arange& op, Views /*in*/, Views out) {
  const auto count_in = [&]<class T>(T start, T step) {
    launch(gpu, count_from<T>, thread_for_each(out[0].numel()), start, step, out[0],
           out[0].numel());
  };
  if (op.start.dtype() == float64 || op.step.dtype() == float64) {
    count_in(op.start.to<double>(), op.step.to<double>());
  } else {
    count_in(op.start.to<int64_t>(), op.step.to<int64_t>());
  }
}

void run(Gpu& gpu, const kernel::Linspace& op, Views /*in*/, Views out) {
  const double step = (op.end - op.start) / static_cast<double>(std::max<int64_t>(op.intervals, 1));
  launch(gpu, space_evenly, thread_for_each(out[0].numel()), op, step, out[0], out[0].numel());
}

}  // namespace weft::cuda
