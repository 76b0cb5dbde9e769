#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/lookahead.h"
#include "backends/cpu/softmax_columns.h"
#include "backends/cpu/softmax_rows.h"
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

}  // namespace

void run(const kernel::Softmax& op, Views in, Views out) {
  if (goes_down_columns(op, out[0])) return softmax_down_columns(op, in[0], out[0]);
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
