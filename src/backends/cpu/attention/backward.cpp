// Each strip's probabilities are computed again, from nothing: a saved total would have lost its
// fraction beside a mask such as -1e9. A strip owns its rows of the queries' gradient, and adds to
// the keys' and the values'. With few heads, the strips are shared out between parts by the shape
// alone, and each part sums into its own copy.

#include "backends/cpu/attention/problem.h"
#include "backends/cpu/gemm/packed.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// Taller than a forward strip, because it is the depth of two of the five products.
constexpr int64_t strip_queries = 48;
constexpr int64_t wanted_tasks = 64;
constexpr int64_t least_part_strips = 4;
constexpr int64_t most_parts = 8;

/// One thread's space, and the keys and values of the group that it is working on.
template <class T>
class Differentiator {
 public:
  Differentiator(const AttentionProblem& problem, const View& g, const View& dq)
      : p_(problem),
        g_(g),
        dq_(dq),
        keys_across_(p_.key_size, p_.keys),
        values_across_(p_.value_size, p_.keys),
        keys_(p_.keys, p_.key_size),
        queries_(strip_queries, p_.key_size),
        gradients_(strip_queries, p_.value_size),
        scores_(2 * strip_queries * p_.score_step()),
        mask_(p_.mask != nullptr ? p_.keys : 0),
        dropout_(problem) {}

  /// Adds every `parts`-th strip of one group to `dk` and `dv`, whose rows are contiguous.
  void run(int64_t batch, int64_t group, int64_t part, int64_t parts, T* dk, T* dv) {
    const Matrix<T> k = Head<T>(p_.k.view(), batch, group).from(0);
    keys_across_.pack(k.transposed(), p_.key_size);
    keys_.pack(k, p_.keys);
    values_across_.pack(Head<T>(p_.v.view(), batch, group).from(0).transposed(), p_.value_size);

    const int64_t strips = ceil_div(p_.queries, strip_queries);
    for (int64_t i = part; i < p_.heads_per_group() * strips; i += parts) {
      run_strip(batch, group * p_.heads_per_group() + i / strips, i % strips * strip_queries, dk,
                dv);
    }
  }

 private:
  void run_strip(int64_t batch, int64_t head, int64_t first, T* dk, T* dv) {
    const Head<T> q(p_.q.view(), batch, head);
    const Head<T> g(g_, batch, head);
    const Head<T> dq(dq_, batch, head);
    const auto scale = static_cast<T>(p_.op.scale);
    const int64_t rows = std::min(strip_queries, p_.queries - first);
    const int64_t keys = p_.keys_of(first + rows - 1);
    const int64_t step = p_.score_step();
    T* const weights = scores_.data();
    T* const slopes = weights + strip_queries * step;

    keys_across_.multiply(q.from(first), {rows, keys, p_.key_size}, weights, step);
    values_across_.multiply(g.from(first), {rows, keys, p_.value_size}, slopes, step);
    for (int64_t query = first; query < first + rows; ++query) {
      const int64_t at = (query - first) * step;
      const int64_t seen = p_.keys_of(query);
      const T* const mask = p_.mask_row({batch, head, query}, loops_, mask_.data());
      const T sum = loops_.weigh(weights + at, mask, seen, scale).sum;
      dropout_.draw_for(batch, head, query);
      dropout_.apply(slopes + at);
      loops_.differentiate(weights + at, slopes + at, seen, sum, scale);
      dropout_.apply(weights + at);
      std::fill_n(weights + at + seen, keys - seen, 0);
      std::fill_n(slopes + at + seen, keys - seen, 0);
    }

    keys_.multiply({slopes, step, 1}, {rows, p_.key_size, keys}, dq.row(first), dq.step);
    queries_.pack(q.from(first), rows);
    queries_.multiply({slopes, 1, step}, {keys, p_.key_size, rows}, dk, p_.key_size, true);
    gradients_.pack(g.from(first), rows);
    gradients_.multiply({weights, 1, step}, {keys, p_.value_size, rows}, dv, p_.value_size, true);
  }

  const AttentionProblem& p_;
  const View& g_;
  const View& dq_;
  ScoreRows<T> loops_ = ScoreRows<T>::active();
  PackedFactor<T> keys_across_;
  PackedFactor<T> values_across_;
  PackedFactor<T> keys_;
  PackedFactor<T> queries_;
  PackedFactor<T> gradients_;
  Scratch<T> scores_;
  Scratch<T> mask_;
  RowDropout<T> dropout_;
};

/// The gradient of the keys or of the values, as one contiguous copy for each part.
template <class T>
class PartialGradient {
 public:
  PartialGradient(const View& result, int64_t parts)
      : result_(result),
        parts_(parts),
        is_result_(parts == 1 && result.dtype == dtype_of<T> && result.is_contiguous()),
        scratch_(is_result_ ? 0 : parts * result.numel()) {}

  /// One group's rows, set to zero.
  [[nodiscard]] T* start(int64_t part, int64_t group) const {
    const int64_t size = result_.shape[2] * result_.shape[3];
    T* const copy = is_result_ ? result_.as<T>() : &scratch_[part * result_.numel()];
    std::fill_n(copy + group * size, size, 0);
    return copy + group * size;
  }

  void write_back() const {
    if (is_result_) return;
    const Layout one = working_layout(result_);
    if (parts_ == 1) return copy(view_of(scratch_.data(), one), result_);
    const StagedOutput total(result_, one);
    sum_parts(
        view_of(scratch_.data(), contiguous_layout(inserted(one.shape, 0, parts_), one.dtype)),
        total.view());
    total.write_back();
  }

 private:
  const View& result_;
  int64_t parts_;
  bool is_result_;
  Scratch<T> scratch_;
};

}  // namespace

void run(const kernel::AttentionBackward& op, Views in, Views out) {
  const AttentionProblem p(op, in[1], in[2], in[3], in.optional(5));
  const StagedInput g(in[0], heads_layout(in[0]));
  const StagedOutput dq(out[0], heads_layout(out[0]));

  const int64_t groups = p.batch * p.groups;
  const int64_t strips = p.heads_per_group() * ceil_div(p.queries, strip_queries);
  const int64_t parts =
      std::min({ceil_div(wanted_tasks, groups), ceil_div(strips, least_part_strips), most_parts});
  const int64_t grain = grain_for(2 * p.group_cycles() / parts);
  visit_float_dtype(out[0].dtype, [&]<class T>() {
    const PartialGradient<T> dk(out[1], parts);
    const PartialGradient<T> dv(out[2], parts);
    parallel_for(groups * parts, grain, [&](int64_t begin, int64_t end) {
      Differentiator<T> differentiator(p, g.view(), dq.view());
      for (int64_t task = begin; task < end; ++task) {
        const int64_t group = task / parts;
        const int64_t part = task % parts;
        differentiator.run(group / p.groups, group % p.groups, part, parts, dk.start(part, group),
                           dv.start(part, group));
      }
    });
    dk.write_back();
    dv.write_back();
  });
  dq.write_back();
}

}  // namespace weft::cpu
