#pragma once

#include <algorithm>

#include "backends/cpu/attention/score_rows.h"
#include "backends/cpu/block.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/gemm/microkernel.h"
#include "backends/cpu/gemm/planning.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/random.h"
#include "core/arithmetic.h"

// Attention goes through the queries a strip at a time. A strip's scores against all of its keys
// stay in the cache between the two products, and are never stored whole.
namespace weft::cpu {

/// A view's own layout, or a contiguous one if it has to be widened.
[[nodiscard]] inline Layout heads_layout(const View& view) {
  return is_half(view.dtype) ? working_layout(view) : Layout(view);
}

/// One head of a [B, H, rows, columns] view.
template <class T>
struct Head {
  Head(const View& view, int64_t batch, int64_t head)
      : data(view.as<T>() + batch * view.strides[0] + head * view.strides[1]),
        step(view.strides[2]) {}

  [[nodiscard]] T* row(int64_t i) const { return data + i * step; }
  [[nodiscard]] Matrix<T> from(int64_t i) const { return {row(i), step, 1}; }

  T* data;
  int64_t step;
};

/// What the forward and backward kernels share.
struct AttentionProblem {
  AttentionProblem(const kernel::Attention& attributes, const View& query, const View& key,
                   const View& value, const View* mask_or_null)
      : op(attributes),
        q(query, heads_layout(query)),
        k(key, heads_layout(key)),
        v(value, heads_layout(value)),
        mask(mask_or_null),
        batch(query.shape[0]),
        heads(query.shape[1]),
        groups(key.shape[1]),
        queries(query.shape[2]),
        keys(op.causal ? std::min(queries, key.shape[2]) : key.shape[2]),
        key_size(key.shape[3]),
        value_size(value.shape[3]) {}

  [[nodiscard]] int64_t heads_per_group() const { return heads / groups; }
  [[nodiscard]] int64_t keys_of(int64_t query) const {
    return op.causal ? std::min(query + 1, keys) : keys;
  }
  /// How far apart rows of scores are.
  [[nodiscard]] int64_t score_step() const { return odd_lines(keys); }
  /// Roughly, for all the heads of one group.
  [[nodiscard]] int64_t group_cycles() const {
    const int64_t rows = std::max<int64_t>(heads_per_group() * queries, 8);
    const int64_t count = rows * keys * (key_size + value_size + 32);
    return q.view().dtype == float64 ? multiply_add_cycles<double>(count)
                                     : multiply_add_cycles(count);
  }

  /// One query's mask as numbers to add, made in `space`; or null.
  template <class T>
  [[nodiscard]] const T* mask_row(const Shape& position, const ScoreRows<T>& loops,
                                  T* space) const {
    if (mask == nullptr) return nullptr;
    int64_t offset = 0;
    for (int d = 0; d < 3; ++d) offset += position[d] * mask->strides[d];
    copy_block({mask->data + offset * element_size(mask->dtype), mask->dtype, 0, mask->strides[3]},
               Block::dense(space, dtype_of<T>, keys), 1, keys);
    if (mask->dtype == bool_) loops.exclude_zeros(space, keys);
    return space;
  }

  kernel::Attention op;
  StagedInput q;
  StagedInput k;
  StagedInput v;
  const View* mask;
  int64_t batch;
  int64_t heads;
  int64_t groups;
  int64_t queries;
  /// Those that some query sees.
  int64_t keys;
  int64_t key_size;
  int64_t value_size;
};

/// Dropout for one query at a time.
template <class T>
class RowDropout {
 public:
  explicit RowDropout(const AttentionProblem& problem)
      : p_(problem), space_(p_.op.dropout > 0 ? p_.keys + draw_slack : 0) {}

  void draw_for(int64_t batch, int64_t head, int64_t query) {
    if (p_.op.dropout == 0) return;
    const int64_t row = (batch * p_.heads + head) * p_.queries + query;
    count_ = p_.keys_of(query);
    draws_ = float_draws(p_.op.stream, row * p_.k.view().shape[2], count_, space_.data());
  }

  /// To a value for each key that the query sees.
  void apply(T* row) const {
    if (p_.op.dropout == 0) return;
    drop_(row, draws_, count_, static_cast<float>(p_.op.dropout),
          static_cast<T>(p_.op.kept_factor()));
  }

 private:
  const AttentionProblem& p_;
  decltype(ScoreRows<T>::drop) drop_ = ScoreRows<T>::active().drop;
  Scratch<float> space_;
  const float* draws_ = nullptr;
  int64_t count_ = 0;
};

}  // namespace weft::cpu
