// A thread has one element of the result, and neighbouring threads have neighbours in memory, in
// whichever order that is. The gradient first finds each window's winner again; then each element
// of `x` collects from the windows that it won, so there is nothing to add atomically.

#include "backends/cuda/copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

/// The entries of `size` that part `i` of `parts` equal ones touches.
__device__ Stepping<int64_t> span_of(int64_t i, int64_t parts, int64_t size) {
  return {i * size / parts, ((i + 1) * size + parts - 1) / parts, 1};
}

/// How windows slide in one direction.
struct Slide {
  int64_t taps;
  Divisor stride;
  int64_t padding;
  Divisor dilation;
  int64_t inputs;
  int64_t outputs;
  /// Whether `inputs` and `outputs` alone place the windows.
  bool adapts;

  /// The inputs in a window.
  [[nodiscard]] __device__ Stepping<int64_t> inputs_of(int64_t output) const {
    if (adapts) return span_of(output, outputs, inputs);
    const int64_t step = dilation.value();
    const int64_t origin = output * stride.value() - padding;
    const int64_t skipped = origin < 0 ? dilation.divide(step - 1 - origin).quotient : 0;
    return {origin + skipped * step, std::min(inputs, origin + taps * step), step};
  }

  /// The windows that span an input.
  [[nodiscard]] __device__ Stepping<int64_t> outputs_over(int64_t input) const {
    if (adapts) return span_of(input, inputs, outputs);
    const int64_t past_first = input + padding - (taps - 1) * dilation.value();
    return {past_first > 0 ? stride.divide(past_first - 1).quotient + 1 : 0,
            std::min(outputs, stride.divide(input + padding).quotient + 1), 1};
  }
};

/// Threads walk one set of images, and read another.
struct Plan {
  /// An element's offset, that of its plane in the other images, its row and its column.
  Offsets<4> elements;
  int64_t row_step;
  int64_t column_step;
  Slide down;
  Slide across;
};

Plan make_plan(const kernel::MaxPool2d& op, const Shape& x, const Shape& y, const Layout& walked,
               const Strides& read) {
  const kernel::Window window = op.window.value_or(kernel::Window{1, 1, 0, 1});
  const auto slide = [&](int64_t Size2d::* side, int dim) {
    return Slide{window.size.*side,
                 Divisor(window.stride.*side),
                 window.padding.*side,
                 Divisor(window.dilation.*side),
                 x[dim],
                 y[dim],
                 !op.window};
  };
  const Axes<4> axes(
      walked.shape, memory_order(walked),
      {walked.strides, Strides{read[0], read[1], 0, 0}, unit_strides(x, 2), unit_strides(x, 3)});
  return {Offsets(axes), read[2], read[3], slide(&Size2d::height, 2), slide(&Size2d::width, 3)};
}

constexpr int64_t no_winner = -1;

/// Writes `y`, from `values` if there are any; or else each window's winner, as its number in its
/// plane. `values` is laid out like `x`.
template <class T>
__global__ void find_largest(const __grid_constant__ Plan plan, Elements<T> x, Elements<T> values,
                             Elements<T> y, int64_t* winners) {
  for (const int64_t i : each_thread(plan.elements.count())) {
    const auto [to, plane, row, column] = plan.elements[i];
    const Stepping<int64_t> columns = plan.across.inputs_of(column);
    T largest = Largest::identity<T>;
    int64_t winner = no_winner;
    int64_t winner_at = 0;
    for (const int64_t r : plan.down.inputs_of(row)) {
      for (const int64_t c : columns) {
        const int64_t at = plane + r * plan.row_step + c * plan.column_step;
        const T value = x.load(at);
        if (value > largest || is_nan(value) || winner == no_winner) {
          largest = value;
          winner = r * plan.across.inputs + c;
          winner_at = at;
        }
      }
    }
    if (winners != nullptr) {
      winners[to] = winner;
    } else if (values) {
      y.store(to, winner == no_winner ? 0 : values.load(winner_at));
    } else {
      y.store(to, largest);
    }
  }
}

/// `winners` is laid out like `g`.
template <class T>
__global__ void collect_gradient(const __grid_constant__ Plan plan, const int64_t* winners,
                                 Reals<T> g, Reals<T> dx) {
  for (const int64_t i : each_thread(plan.elements.count())) {
    const auto [to, plane, row, column] = plan.elements[i];
    const Stepping<int64_t> columns = plan.across.outputs_over(column);
    T sum = 0;
    for (const int64_t r : plan.down.outputs_over(row)) {
      for (const int64_t c : columns) {
        const int64_t at = plane + r * plan.row_step + c * plan.column_step;
        if (winners[at] == row * plan.across.inputs + column) sum += g.load(at);
      }
    }
    dx.store(to, sum);
  }
}

}  // namespace

void run(Gpu& gpu, const kernel::MaxPool2d& op, Views in, Views out) {
  const View& y = out[0];
  const auto pool = [&](const View& x, const View* values) {
    visit_compute_dtype(x.dtype, [&]<class T>() {
      launch(gpu, find_largest<T>, thread_for_each(y.numel()),
             make_plan(op, x.shape, y.shape, y, x.strides), x, values, y, nullptr);
    });
  };
  if (in.optional(1) == nullptr) return pool(in[0], nullptr);
  const StagedInput x(gpu, in[0], dense_like(in[0], in[0].dtype));
  const StagedInput values(gpu, in[1], x.view());
  pool(x.view(), &values.view());
}

void run(Gpu& gpu, const kernel::MaxPool2dGradient& op, Views in, Views out) {
  const View& x = in[0];
  const View& dx = out[0];
  const StagedInput g(gpu, in[1], dense_like(in[1], dx.dtype));
  const View& y = g.view();
  const Scratch<int64_t> winners(gpu, y.numel());
  visit_float_dtype(dx.dtype, [&]<class T>() {
    launch(gpu, find_largest<T>, thread_for_each(y.numel()),
           make_plan(op, x.shape, y.shape, y, x.strides), x, Elements<T>(), Elements<T>(),
           winners.data());
    launch(gpu, collect_gradient<T>, thread_for_each(dx.numel()),
           make_plan(op, x.shape, y.shape, dx, y.strides), winners.data(), y, dx);
  });
}

}  // namespace weft::cuda
