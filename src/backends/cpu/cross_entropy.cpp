#include <algorithm>
#include <numeric>

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/lookahead.h"
#include "backends/cpu/softmax_rows.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// Checked labels, and the logits in rows.
class Batch {
 public:
  Batch(const View& logits, const View& labels, int64_t ignored_label)
      : rows(logits.shape[0]),
        classes(logits.shape[1]),
        logits_(logits, working_layout(logits)),
        labels_(labels),
        ignored_label_(ignored_label) {
    for (int64_t row = 0; row < rows; ++row) {
      if (!counts(row)) continue;
      ++counted;
      if (label(row) < 0 || label(row) >= classes) {
        fail<IndexError>("cross_entropy: label {} at position {} is out of range for {} classes",
                         label(row), row, classes);
      }
    }
  }

  [[nodiscard]] const Layout& layout() const { return logits_.view(); }
  [[nodiscard]] int64_t label(int64_t row) const {
    return labels_.as<int64_t>()[row * labels_.strides[0]];
  }
  [[nodiscard]] bool counts(int64_t row) const { return label(row) != ignored_label_; }
  template <class T>
  [[nodiscard]] const T* logits(int64_t row) const {
    return logits_.data<T>() + row * classes;
  }

  void for_each_row(const auto& body) const {
    const Lookahead ahead(logits_.view());
    parallel_for(rows, grain_for(2 * classes + 64), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        ahead.reach(row * classes, classes);
        body(row);
      }
    });
  }

  int64_t rows;
  int64_t classes;
  int64_t counted = 0;

 private:
  StagedInput logits_;
  const View& labels_;
  int64_t ignored_label_;
};

}  // namespace

void run(const kernel::CrossEntropy& op, Views in, Views out) {
  const Batch batch(in[0], in[1], op.ignored_label);
  const Scratch<double> losses(batch.rows);
  visit_float_dtype(in[0].dtype, [&]<class T>() {
    const auto log_sum_exp = SoftmaxRows<T>::active().log_sum_exp;
    batch.for_each_row([&](int64_t row) {
      losses[row] = 0;
      if (!batch.counts(row)) return;
      const T* const logits = batch.logits<T>(row);
      const LogSumExp<T> total = log_sum_exp(logits, batch.classes);
      losses[row] = total.log_sum - (logits[batch.label(row)] - total.largest);
    });
  });
  const double sum = std::accumulate(losses.data(), losses.data() + batch.rows, 0.0);
  fill(out[0], sum / static_cast<double>(batch.counted));
}

void run(const kernel::CrossEntropyBackward& op, Views in, Views out) {
  const Batch batch(in[1], in[2], op.ignored_label);
  const StagedInput g(in[0], {{}, {}, batch.layout().dtype});
  const StagedOutput gradient(out[0], batch.layout());
  visit_float_dtype(out[0].dtype, [&]<class T>() {
    const auto softmax = SoftmaxRows<T>::active().softmax;
    const T scale = *g.data<T>() / static_cast<T>(batch.counted);
    const Lookahead ahead(gradient.view());
    batch.for_each_row([&](int64_t row) {
      ahead.reach(row * batch.classes, batch.classes);
      T* const to = gradient.data<T>() + row * batch.classes;
      if (batch.counts(row)) {
        softmax(batch.logits<T>(row), to, batch.classes, scale);
        to[batch.label(row)] -= scale;
      } else {
        std::fill_n(to, batch.classes, 0);
      }
    });
  });
  gradient.write_back();
}

}  // namespace weft::cpu
