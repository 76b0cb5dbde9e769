// The softmax in the middle of attention, and its gradient, with the scale, masks and dropout.

#include "backends/cuda/attention/strip.h"

#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/packed_rows.h"
#include "backends/cuda/device/random.h"

namespace weft::cuda {
namespace {

template <class T>
class Scores {
 public:
  static constexpr int width = widest_access / sizeof(T);
  using Pack = std::array<T, width>;
  using Memory = PackedRows<T, width>;

  struct Row {
    int64_t start;
    int64_t mask_start;
    int64_t first_draw;
    /// Both are 0 for a row that does not exist.
    int64_t keys;
    int64_t visible_keys;
    T* total;
  };

  Scores(const Softmax& softmax, const Strip& strip, const View& scores)
      : teams(strip.matrices * strip.rows, strip.keys),
        strip_(strip),
        rows_(strip.rows),
        groups_(softmax.groups),
        heads_a_group_(softmax.heads_a_group),
        queries_(softmax.totals->shape[2]),
        pitch_(scores.strides[1]),
        scores_(&scores, pitch_),
        mask_(softmax.mask),
        totals_(softmax.totals->as<T>()),
        scale_(static_cast<T>(softmax.scale)),
        causal_(softmax.causal),
        all_keys_(softmax.keys),
        stream_(softmax.stream),
        dropout_(static_cast<float>(softmax.dropout)),
        kept_factor_(static_cast<T>(softmax.kept_factor())) {
    if (mask_) std::ranges::copy(softmax.mask->strides, mask_steps_.begin());
  }

  [[nodiscard]] __device__ Row row(int64_t number, bool exists) const {
    const auto [matrix, row_in_strip] = rows_.divide(number);
    const auto [batch, group] = groups_.divide(strip_.first_matrix + matrix);
    const auto [query, head_in_group] = heads_a_group_.divide(strip_.first_row + row_in_strip);
    const int64_t head = group * heads_a_group_.value() + head_in_group;
    const int64_t keys = exists ? strip_.keys : 0;
    const int64_t position =
        (batch * groups_.value() * heads_a_group_.value() + head) * queries_ + query;
    return {number * pitch_,
            batch * mask_steps_[0] + head * mask_steps_[1] + query * mask_steps_[2],
            position * all_keys_,
            keys,
            causal_ ? std::min(query + 1, keys) : keys,
            totals_ + position};
  }

  /// Scaled and masked. A key that is left out has minus infinity.
  [[nodiscard]] __device__ Pack load(const Row& row, int64_t key) const {
    const int count = at_most<width>(row.visible_keys - key);
    Pack values = scores_.load(row.start + key, count);
    const Pack masks = mask_.template load_some<width>(row.mask_start + key * mask_steps_[3],
                                                       mask_steps_[3], mask_ ? count : 0);
    const bool selects = mask_.dtype == bool_;
#pragma unroll
    for (int i = 0; i < width; ++i) {
      const bool excluded = i >= count || (selects && masks[i] == 0);
      values[i] = excluded ? Largest::identity<T> : fma(values[i], scale_, selects ? 0 : masks[i]);
    }
    return values;
  }

  /// `exp(score - shift)`, which is 0 in a row that has no key left.
  [[nodiscard]] __device__ Pack weights(const Row& row, int64_t key, T shift) const {
    Pack values = load(row, key);
#pragma unroll
    for (T& value : values) value = exp(shift == Largest::identity<T> ? value : value - shift);
    return values;
  }

  [[nodiscard]] __device__ Pack after_dropout(const Row& row, int64_t key, Pack values) const {
    if (dropout_ == 0) return values;
    const std::array draws = float_draws<width>(stream_, row.first_draw + key);
#pragma unroll
    for (int i = 0; i < width; ++i) values[i] *= draws[i] < dropout_ ? 0 : kept_factor_;
    return values;
  }

  RowTeams<width> teams;

 private:
  Strip strip_;
  Divisor rows_;
  Divisor groups_;
  Divisor heads_a_group_;
  int64_t queries_;
  int64_t pitch_;
  Memory scores_;
  Elements<T> mask_;
  std::array<int64_t, 4> mask_steps_{};
  T* totals_;
  T scale_;
  bool causal_;
  int64_t all_keys_;
  RandomStream stream_;
  float dropout_;
  T kept_factor_;
};

template <class T>
__global__ void __launch_bounds__(block_threads)
    softmax_rows(const __grid_constant__ Scores<T> scores,
                 const typename Scores<T>::Memory probabilities) {
  const auto& teams = scores.teams;
  teams.for_each_row([&](int64_t number, bool exists) {
    const auto row = scores.row(number, exists);
    T largest = Largest::identity<T>;
    for (const int64_t key : teams.each_pack(row.visible_keys)) {
      for (const T score : scores.load(row, key)) largest = Largest()(largest, score);
    }
    largest = teams.reduce(largest, Largest());

    T sum = 0;
    for (const int64_t key : teams.each_pack(row.visible_keys)) {
      for (const T weight : scores.weights(row, key, largest)) sum += weight;
    }
    sum = teams.reduce(sum);
    if (exists && teams.leads()) *row.total = largest + log(sum);

    const T factor = reciprocal_or_zero(sum);
    for (const int64_t key : teams.each_pack(row.keys)) {
      auto values = scores.weights(row, key, largest);
      for (T& value : values) value *= factor;
      probabilities.store(row.start + key, at_most<Scores<T>::width>(row.keys - key),
                          scores.after_dropout(row, key, values));
    }
  });
}

template <class T>
__global__ void __launch_bounds__(block_threads)
    differentiate_rows(const __grid_constant__ Scores<T> scores,
                       const typename Scores<T>::Memory pulls,
                       const typename Scores<T>::Memory probabilities,
                       const typename Scores<T>::Memory slopes) {
  const auto& teams = scores.teams;
  teams.for_each_row([&](int64_t number, bool exists) {
    const auto row = scores.row(number, exists);
    const T total = *row.total;
    const auto pulls_from = [&](int64_t key) {
      const int count = at_most<Scores<T>::width>(row.visible_keys - key);
      return scores.after_dropout(row, key, pulls.load(row.start + key, count));
    };

    // The weights are summed again, since a mask such as -1e9 leaves a total with no fraction.
    Pair<T> sums{};
    for (const int64_t key : teams.each_pack(row.visible_keys)) {
      const auto weights = scores.weights(row, key, total);
      const auto values = pulls_from(key);
#pragma unroll
      for (int i = 0; i < Scores<T>::width; ++i)
        sums = sums + Pair<T>{weights[i], weights[i] * values[i]};
    }
    sums = teams.reduce(sums);
    const T factor = reciprocal_or_zero(sums.first);
    const T mean_pull = sums.second * factor;

    for (const int64_t key : teams.each_pack(row.keys)) {
      auto weights = scores.weights(row, key, total);
      auto values = pulls_from(key);
#pragma unroll
      for (int i = 0; i < Scores<T>::width; ++i) {
        weights[i] *= factor;
        values[i] = weights[i] * (values[i] - mean_pull);
      }
      const int count = at_most<Scores<T>::width>(row.keys - key);
      probabilities.store(row.start + key, count, scores.after_dropout(row, key, weights));
      slopes.store(row.start + key, count, values);
    }
  });
}

template <class T>
typename Scores<T>::Memory rows_of(const View& view) {
  return {&view, view.strides[1]};
}

}  // namespace

void find_probabilities(Gpu& gpu, const Softmax& softmax, const Strip& strip, const View& scores,
                        const View& probabilities) {
  visit_float_dtype(scores.dtype, [&]<class T>() {
    const Scores<T> rows(softmax, strip, scores);
    launch(gpu, softmax_rows<T>, rows.teams.grid(), rows, rows_of<T>(probabilities));
  });
}

void find_slopes(Gpu& gpu, const Softmax& softmax, const Strip& strip, const View& scores,
                 const View& pulls, const View& probabilities, const View& slopes) {
  visit_float_dtype(scores.dtype, [&]<class T>() {
    const Scores<T> rows(softmax, strip, scores);
    launch(gpu, differentiate_rows<T>, rows.teams.grid(), rows, rows_of<T>(pulls),
           rows_of<T>(probabilities), rows_of<T>(slopes));
  });
}

}  // namespace weft::cuda
