#include <cmath>

#include "backends/cpu/attention/problem.h"
#include "backends/cpu/gemm/dot_loops.h"
#include "backends/cpu/gemm/packed.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu {
namespace {

/// A multiple of the tiles' heights. A causal strip wastes half of a square of this side.
constexpr int64_t strip_queries = 24;
/// A problem with fewer strips than this gets twice as many, of half the height.
constexpr int64_t wanted_strips = 64;
/// With this few queries, as in decoding, the keys and values are read where they lie.
constexpr int64_t few_queries = 4;

/// It follows the shape alone, since it decides where a causal sum is cut.
int64_t strip_height(const AttentionProblem& p) {
  const int64_t strips = p.batch * p.heads * ceil_div(p.queries, strip_queries);
  return strips < wanted_strips ? strip_queries / 2 : strip_queries;
}

/// One thread's space, and the keys and values of the group that it is working on.
template <class T>
class Attender {
 public:
  Attender(const AttentionProblem& problem, const View& y, T* totals)
      : p_(problem),
        y_(y),
        totals_(totals),
        height_(strip_height(problem)),
        packs_(p_.queries > few_queries),
        keys_(p_.key_size, packs_ ? p_.keys : 1),
        values_(p_.keys, p_.value_size),
        scores_(std::min(height_, p_.queries) * p_.score_step()),
        mask_(p_.mask != nullptr ? p_.keys : 0),
        dropout_(problem) {}

  /// Takes every `parts`-th strip of one group, so that causal parts are about equal.
  void run(int64_t batch, int64_t group, int64_t part, int64_t parts) {
    const Matrix<T> k = Head<T>(p_.k.view(), batch, group).from(0);
    const Matrix<T> v = Head<T>(p_.v.view(), batch, group).from(0);
    if (packs_) keys_.pack(k.transposed(), p_.key_size);
    packs_ ? values_.pack(v, p_.keys) : values_.borrow(v, p_.keys);

    const int64_t strips = ceil_div(p_.queries, height_);
    for (int64_t i = part; i < p_.heads_per_group() * strips; i += parts) {
      run_strip(batch, group * p_.heads_per_group() + i / strips, i % strips * height_, k);
    }
  }

 private:
  void run_strip(int64_t batch, int64_t head, int64_t first, Matrix<T> k) {
    const Head<T> q(p_.q.view(), batch, head);
    const Head<T> y(y_, batch, head);
    const int64_t rows = std::min(height_, p_.queries - first);
    const int64_t keys = p_.keys_of(first + rows - 1);
    const int64_t step = p_.score_step();
    if (packs_) keys_.multiply(q.from(first), {rows, keys, p_.key_size}, scores_.data(), step);

    std::array<T, strip_queries> sums;
    for (int64_t i = 0; i < rows; ++i) {
      T* const row = &scores_[i * step];
      const int64_t seen = p_.keys_of(first + i);
      if (!packs_) dot_products<T>({{q.row(first + i), 0, 1}, 1}, {k, seen}, p_.key_size, row);
      const T* const mask = p_.mask_row({batch, head, first + i}, loops_, mask_.data());
      const Weighing<T> weights = loops_.weigh(row, mask, seen, static_cast<T>(p_.op.scale));
      dropout_.draw_for(batch, head, first + i);
      dropout_.apply(row);
      std::fill(row + seen, row + keys, 0);
      sums[i] = weights.sum;
      totals_[(batch * p_.heads + head) * p_.queries + first + i] =
          weights.largest + std::log(weights.sum);
    }

    values_.multiply({scores_.data(), step, 1}, {rows, p_.value_size, keys}, y.row(first), y.step);
    for (int64_t i = 0; i < rows; ++i) {
      if (sums[i] != 0) loops_.multiply(y.row(first + i), p_.value_size, 1 / sums[i]);
    }
  }

  const AttentionProblem& p_;
  const View& y_;
  T* totals_;
  ScoreRows<T> loops_ = ScoreRows<T>::active();
  int64_t height_;
  bool packs_;
  PackedFactor<T> keys_;
  PackedFactor<T> values_;
  Scratch<T> scores_;
  Scratch<T> mask_;
  RowDropout<T> dropout_;
};

}  // namespace

void run(const kernel::Attention& op, Views in, Views out) {
  const AttentionProblem p(op, in[0], in[1], in[2], in.optional(3));
  const StagedOutput y(out[0], heads_layout(out[0]));
  // Each part packs its group again, so there are only as many as the threads need.
  const int64_t groups = p.batch * p.groups;
  const int64_t threads = get_num_threads();
  const int64_t strips = p.heads_per_group() * ceil_div(p.queries, strip_height(p));
  const int64_t parts = groups % threads == 0 ? 1 : std::min(strips, ceil_div(4 * threads, groups));

  visit_float_dtype(out[0].dtype, [&]<class T>() {
    parallel_for(groups * parts, grain_for(p.group_cycles() / parts),
                 [&](int64_t begin, int64_t end) {
                   Attender<T> attender(p, y.view(), out[1].as<T>());
                   for (int64_t task = begin; task < end; ++task) {
                     const int64_t group = task / parts;
                     attender.run(group / p.groups, group % p.groups, task % parts, parts);
                   }
                 });
  });
  y.write_back();
}

}  // namespace weft::cpu
