#include "backends/cuda/copy.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/softmax_lines.h"

namespace weft::cuda {
namespace {

template <class T, int Width>
__global__ void softmax(SoftmaxLines lines, bool logarithm, Reals<T> x, Reals<T> y) {
  for (const int64_t group : each_block(lines.groups())) {
    const SoftmaxLine<T, Width> line(lines, group);
    const LogSumExp<T> total = line.log_sum_exp(x);
    const T norm = logarithm ? log(total.sum) : 1 / total.sum;
    for (const int64_t first : line.runs()) {
      std::array values = line.load(x, first);
#pragma unroll
      for (T& value : values) {
        value = logarithm ? value - total.largest - norm : exp(value - total.largest) * norm;
      }
      line.store(y, first, values);
    }
  }
}

template <class T, int Width>
__global__ void softmax_backward(SoftmaxLines lines, bool logarithm, Reals<T> g, Reals<T> y,
                                 Reals<T> dx) {
  for (const int64_t group : each_block(lines.groups())) {
    const SoftmaxLine<T, Width> line(lines, group);
    T sum = 0;
    for (const int64_t first : line.runs()) {
      const std::array gradients = line.load(g, first);
      const std::array results = logarithm ? gradients : line.load(y, first);
      T terms = 0;
#pragma unroll
      for (int i = 0; i < Width; ++i) terms += logarithm ? gradients[i] : gradients[i] * results[i];
      sum += terms;
    }
    sum = line.team_sum(sum);

    for (const int64_t first : line.runs()) {
      std::array values = line.load(g, first);
      const std::array results = line.load(y, first);
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        values[i] = logarithm ? values[i] - exp(results[i]) * sum : results[i] * (values[i] - sum);
      }
      line.store(dx, first, values);
    }
  }
}

Layout dense_order(const Layout& model) {
  return ordered_layout(model.shape, memory_order(model), model.dtype);
}

SoftmaxLines lines_along(int dim, int width, std::initializer_list<const View*> views) {
  const Layout& layout = **views.begin();
  if (layout.rank() == 0) return {1, 1, 1, width, views};
  return {layout.numel() / layout.shape[dim], layout.shape[dim], layout.strides[dim], width, views};
}

}  // namespace

void run(Gpu& gpu, const kernel::Softmax& op, Views in, Views out) {
  const StagedOutput y(gpu, out[0], dense_order(out[0]));
  const StagedInput x(gpu, in[0], y.view());
  visit_packs(out[0].dtype, [&]<class T, int Width>() {
    const SoftmaxLines lines = lines_along(op.dim, Width, {&x.view(), &y.view()});
    launch(gpu, softmax<T, Width>, block_for_each(lines.groups()), lines, op.log, x.view(),
           y.view());
  });
  y.write_back();
}

void run(Gpu& gpu, const kernel::SoftmaxBackward& op, Views in, Views out) {
  const StagedOutput dx(gpu, out[0], dense_order(out[0]));
  const StagedInput g(gpu, in[0], dx.view());
  const StagedInput y(gpu, in[1], dx.view());
  visit_packs(out[0].dtype, [&]<class T, int Width>() {
    const SoftmaxLines lines = lines_along(op.dim, Width, {&g.view(), &y.view(), &dx.view()});
    launch(gpu, softmax_backward<T, Width>, block_for_each(lines.groups()), lines, op.log, g.view(),
           y.view(), dx.view());
  });
  dx.write_back();
}

}  // namespace weft::cuda
