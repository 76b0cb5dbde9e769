#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/lookahead.h"
#include "backends/cpu/softmax_rows.h"
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// A tensor as contiguous rows along one dimension, with the others in their memory order.
class Rows {
 public:
  Rows(const Layout& model, int dim) : length_(model.rank() == 0 ? 1 : model.shape[dim]) {
    Dims order;
    for (const int64_t d : memory_order(model)) {
      if (d != dim) order.push_back(d);
    }
    order.push_back(dim);
    layout_ = ordered_layout(model.shape, order, compute_dtype(model.dtype));
  }

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] int64_t length() const { return length_; }

  /// Calls `body(offset)` for each row of `views`.
  void for_each(const auto& body, const auto&... views) const {
    const std::array aheads{Lookahead(views.view())...};
    parallel_for(layout_.numel() / length_, grain_for(2 * length_ + 64),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t row = begin; row < end; ++row) {
                     for (const Lookahead& ahead : aheads) ahead.reach(row * length_, length_);
                     body(row * length_);
                   }
                 });
  }

 private:
  Layout layout_;
  int64_t length_;
};

/// For a dense `result` whose dimension `op.dim` is not the fastest. The lanes go across it.
void run_down_columns(const kernel::Softmax& op, const View& input, const View& result) {
  const StagedInput x(input, dense_like(result, compute_dtype(result.dtype)));
  const StagedOutput y(result, x.view());
  const int64_t rows = result.shape[op.dim];
  const int64_t step = result.strides[op.dim];
  // A block of the input and of the result stay in L2 between the passes.
  const int64_t width =
      even_part(step, std::clamp<int64_t>(2048 / rows * 16, 32, most_columns), 16);
  const int64_t across = ceil_div(step, width);
  visit_float_dtype(result.dtype, [&]<class T>() {
    const auto leaf = SoftmaxRows<T>::active().down_columns;
    const int64_t blocks = result.numel() / (rows * step) * across;
    parallel_for(blocks, grain_for(2 * rows * width), [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        const int64_t column = block % across * width;
        const int64_t at = block / across * rows * step + column;
        leaf(x.data<T>() + at, y.data<T>() + at, rows, std::min(width, step - column), step,
             op.log);
      }
    });
  });
  y.write_back();
}

}  // namespace

void run(const kernel::Softmax& op, Views in, Views out) {
  // Longer columns would need a better sum, and fewer would leave lanes idle.
  if (const View& y = out[0]; y.rank() > 1 && y.shape[op.dim] > 1 && y.shape[op.dim] <= 2048 &&
                              y.strides[op.dim] >= 16 && y.is_dense()) {
    return run_down_columns(op, in[0], y);
  }
  const Rows rows(out[0], op.dim);
  const StagedInput x(in[0], rows.layout());
  const StagedOutput y(out[0], rows.layout());
  visit_float_dtype(out[0].dtype, [&]<class T>() {
    const auto leaves = SoftmaxRows<T>::active();
    rows.for_each(
        [&](int64_t at) {
          if (op.log) {
            leaves.log_softmax(x.data<T>() + at, y.data<T>() + at, rows.length());
          } else {
            leaves.softmax(x.data<T>() + at, y.data<T>() + at, rows.length(), 1);
          }
        },
        x, y);
  });
  y.write_back();
}

void run(const kernel::SoftmaxBackward& op, Views in, Views out) {
  const Rows rows(out[0], op.dim);
  const StagedInput g(in[0], rows.layout());
  const StagedInput y(in[1], rows.layout());
  const StagedOutput dx(out[0], rows.layout());
  visit_float_dtype(out[0].dtype, [&]<class T>() {
    const auto leaves = SoftmaxRows<T>::active();
    const auto leaf = op.log ? leaves.log_softmax_backward : leaves.softmax_backward;
    rows.for_each(
        [&](int64_t at) {
          leaf(g.data<T>() + at, y.data<T>() + at, dx.data<T>() + at, rows.length());
        },
        g, y, dx);
  });
  dx.write_back();
}

}  // namespace weft::cpu
