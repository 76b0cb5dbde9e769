// A block keeps some queries, and rescales their sums as each tile of keys raises the largest
// score. The gradient takes two kernels, one that keeps queries and one that keeps keys, so that
// each sum has one owner and one order.

#include "backends/cuda/attention/fused.h"

#include <numbers>

#include "backends/cuda/attention/tiles.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/packed_rows.h"
#include "backends/cuda/switches.h"
#include "weft/core/cuda.h"

namespace weft::cuda {
namespace tiles {
namespace {

constexpr float lowest = Largest::identity<float>;

/// `exp(score - shift)`, which is 0 in a row that has no key left.
__device__ float weight_of(float score, float shift) {
  return exp2f((score - (shift == lowest ? 0 : shift)) * std::numbers::log2e_v<float>);
}

/// What both directions read.
struct Problem {
  Problem(const kernel::Attention& op, const View& queries, const View& keys, const View& values,
          const View* given_mask, const View& given_totals)
      : q(queries),
        k(keys),
        v(values),
        batch(queries.shape[0]),
        heads(queries.shape[1]),
        heads_a_group(queries.shape[1] / keys.shape[1]),
        totals(given_totals.as<float>()),
        scale(static_cast<float>(op.scale)),
        causal(op.causal),
        mask(given_mask) {
    if (mask) std::ranges::copy(given_mask->strides, mask_steps.begin());
    // Keys that no query sees may hold anything, as the rest of a cache does.
    if (causal) k.length = v.length = std::min(k.length, q.length);
  }

  [[nodiscard]] __device__ Head group_of(Head head) const {
    return {head.batch, heads_a_group.divide(head.number).quotient};
  }

  /// In the totals. A query past the last one stands in for that.
  [[nodiscard]] __device__ int64_t position(Head head, int query) const {
    return (head.batch * heads + head.number) * q.length + std::min(query, q.length - 1);
  }

  [[nodiscard]] __device__ int keys_seen_by(int queries) const {
    return causal ? std::min(queries, k.length) : k.length;
  }

  /// Scales and masks the dot products of a tile. A pair that is left out gets minus infinity.
  template <int Rows, bool OwnsKeys = false>
  [[nodiscard]] __device__ Patch<Rows> scores(Patch<Rows> products, Head head, int first_query,
                                              int first_key) const {
    const int end_query = first_query + (OwnsKeys ? side : height<Rows>);
    const int end_key = first_key + (OwnsKeys ? height<Rows> : side);
    const auto change = [&](const auto& changed) {
#pragma unroll
      for (int n = 0; n < 4 * Rows; ++n) {
        const int own = own_row<Rows>(n / 4);
        const int met = met_row(n % 4);
        float& value = products[n / 4][n % 4];
        value = changed(value, first_query + (OwnsKeys ? met : own),
                        first_key + (OwnsKeys ? own : met));
      }
    };
    const auto exists = [&](int query, int key) { return query < q.length && key < k.length; };

    change([&](float value, int /*query*/, int /*key*/) { return value * scale; });
    if (mask) {
      const int64_t start = head.batch * mask_steps[0] + head.number * mask_steps[1];
      change([&](float value, int query, int key) {
        if (!exists(query, key)) return value;
        const int64_t at = start + query * mask_steps[2] + key * mask_steps[3];
        if (mask.dtype == bool_) return mask.data[at] != std::byte{0} ? value : lowest;
        return value + reinterpret_cast<const float*>(mask.data)[at];
      });
    }
    if (!exists(end_query - 1, end_key - 1) || (causal && end_key - 1 > first_query)) {
      change([&](float value, int query, int key) {
        return exists(query, key) && !(causal && key > query) ? value : lowest;
      });
    }
    return products;
  }

  Heads q;
  Heads k;
  Heads v;
  int64_t batch;
  int64_t heads;
  Divisor heads_a_group;
  float* totals;
  float scale;
  bool causal;
  Elements<float> mask;
  std::array<int64_t, 4> mask_steps{};
};

/// Gives each block a head, and the first of the rows that it keeps. Under a causal mask, those
/// with the most work start first.
template <int Rows>
class Shares {
 public:
  struct Share {
    Head head;
    int first;
  };

  Shares(int64_t batch, int64_t heads, int64_t length, bool from_last)
      : heads_(heads),
        matrices_(batch * heads),
        tiles_(ceil_div(length, height<Rows>)),
        from_last_(from_last) {}

  [[nodiscard]] Grid grid(int own_tiles) const {
    return {static_cast<unsigned>(tiles_ * matrices_.value()), threads,
            (own_tiles * height<Rows> + 2 * side) * sizeof(Row)};
  }

  [[nodiscard]] __device__ Share own() const {
    const auto [tile, matrix] = matrices_.divide(blockIdx.x);
    const auto [batch, head] = heads_.divide(matrix);
    return {{batch, head}, static_cast<int>(from_last_ ? tiles_ - 1 - tile : tile) * height<Rows>};
  }

 private:
  Divisor heads_;
  Divisor matrices_;
  int64_t tiles_;
  bool from_last_;
};

template <int Rows>
__global__ void __launch_bounds__(threads, 2)
    attend(const __grid_constant__ Problem problem, const Shares<Rows> shares, const Heads y) {
  Row* const keys = dynamic_shared<Row>();
  Row* const values = keys + side;
  Row* const queries = values + side;
  Row* const exchange = queries + height<Rows>;
  const auto [head, first] = shares.own();
  const Head group = problem.group_of(head);
  const int end = problem.keys_seen_by(first + height<Rows>);

  std::array<float, Rows> largest{};
  for (float& value : largest) value = lowest;
  std::array<float, Rows> sums{};
  Patch<Rows> results{};
  problem.q.fetch<height<Rows>>(queries, head, first);
  problem.k.fetch<side>(keys, group, 0);
  for (int key = 0; key < end; key += side) {
    // Values arrive while keys are in use, and the next keys while values are.
    finish_copies();
    problem.v.fetch<side>(values, group, key);
    Patch<Rows> weights =
        problem.scores<Rows>(dots<Rows>(queries, keys, problem.q.width), head, first, key);
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
      // A NaN is passed over here, and spoils its row through its weight.
      const auto larger = [](float a, float b) { return fmaxf(a, b); };
      const auto [a, b, c, d] = weights[i];
      const float now = larger(largest[i], reduce_row(larger(larger(a, b), larger(c, d)), larger));
      const float shrink = weight_of(largest[i], now);
      largest[i] = now;
      sums[i] *= shrink;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        weights[i][j] = weight_of(weights[i][j], now);
        sums[i] += weights[i][j];
        results[i][j] *= shrink;
      }
    }
    finish_copies();
    if (key + side < end) problem.k.fetch<side>(keys, group, key + side);
    add_weighted(results, weights, values, exchange);
  }

#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    const int query = first + own_row<Rows>(i);
    const float sum = reduce_row(sums[i], Sum());
    y.store(head, query, results[i], reciprocal_or_zero(sum));
    if (seat() == 0 && query < y.length) {
      problem.totals[problem.position(head, query)] = largest[i] + logf(sum);
    }
  }
}

/// What turns a query's weights into probabilities, and its pulls into slopes. A pull is the
/// gradient of a probability, and a slope that of a score.
struct Balance {
  float factor;
  float mean_pull;
};

template <int Rows>
__global__ void __launch_bounds__(threads, 2)
    differentiate_queries(const __grid_constant__ Problem problem, const Shares<Rows> shares,
                          const Heads g, const Heads q_gradient, Balance* balances) {
  Row* const keys = dynamic_shared<Row>();
  Row* const values = keys + side;
  Row* const queries = values + side;
  Row* const gradients = queries + height<Rows>;
  Row* const exchange = gradients + height<Rows>;
  const Head head = shares.own().head;
  const int first = shares.own().first;
  const Head group = problem.group_of(head);
  const int end = problem.keys_seen_by(first + height<Rows>);
  problem.q.fetch<height<Rows>>(queries, head, first);
  g.fetch<height<Rows>>(gradients, head, first);
  std::array<float, Rows> totals{};
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    totals[i] = problem.totals[problem.position(head, first + own_row<Rows>(i))];
  }

  // Calls `visit(weights, pulls)` for each tile of keys.
  const auto for_each_tile = [&](const auto& visit) {
    problem.v.fetch<side>(values, group, 0);
    for (int key = 0; key < end; key += side) {
      finish_copies();
      problem.k.fetch<side>(keys, group, key);
      const Patch<Rows> pulls = dots<Rows>(gradients, values, g.width);
      finish_copies();
      if (key + side < end) problem.v.fetch<side>(values, group, key + side);
      Patch<Rows> weights =
          problem.scores<Rows>(dots<Rows>(queries, keys, problem.q.width), head, first, key);
#pragma unroll
      for (int n = 0; n < 4 * Rows; ++n) {
        weights[n / 4][n % 4] = weight_of(weights[n / 4][n % 4], totals[n / 4]);
      }
      visit(weights, pulls);
    }
  };

  // The weights are summed again, since a mask such as -1e9 leaves a total with no fraction.
  std::array<Pair<float>, Rows> sums{};
  for_each_tile([&](const Patch<Rows>& weights, const Patch<Rows>& pulls) {
#pragma unroll
    for (int n = 0; n < 4 * Rows; ++n) {
      const float weight = weights[n / 4][n % 4];
      sums[n / 4] = sums[n / 4] + Pair<float>{weight, weight * pulls[n / 4][n % 4]};
    }
  });
  std::array<Balance, Rows> own{};
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    const int query = first + own_row<Rows>(i);
    const float factor = reciprocal_or_zero(reduce_row(sums[i].first, Sum()));
    own[i] = {factor, reduce_row(sums[i].second, Sum()) * factor};
    if (seat() == 0 && query < g.length) balances[problem.position(head, query)] = own[i];
  }

  Patch<Rows> results{};
  for_each_tile([&](Patch<Rows> slopes, const Patch<Rows>& pulls) {
#pragma unroll
    for (int n = 0; n < 4 * Rows; ++n) {
      slopes[n / 4][n % 4] *= pulls[n / 4][n % 4] - own[n / 4].mean_pull;
    }
    add_weighted(results, slopes, keys, exchange);
  });
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    q_gradient.store(head, first + own_row<Rows>(i), results[i], own[i].factor * problem.scale);
  }
}

template <int Rows>
__global__ void __launch_bounds__(threads, 2)
    differentiate_keys(const __grid_constant__ Problem problem, const Shares<Rows> shares,
                       const Heads g, const Balance* balances, const Heads k_gradient,
                       const Heads v_gradient) {
  Row* const queries = dynamic_shared<Row>();
  Row* const gradients = queries + side;
  Row* const keys = gradients + side;
  Row* const values = keys + height<Rows>;
  Row* const exchange = values + height<Rows>;
  const auto [group, first] = shares.own();
  problem.k.fetch<height<Rows>>(keys, group, first);
  problem.v.fetch<height<Rows>>(values, group, first);

  Patch<Rows> of_keys{};
  Patch<Rows> of_values{};
  for (int64_t member = 0; member < problem.heads_a_group.value(); ++member) {
    const Head head{group.batch, group.number * problem.heads_a_group.value() + member};
    for (int query = problem.causal ? first / side * side : 0; query < g.length; query += side) {
      __syncthreads();
      problem.q.fetch<side>(queries, head, query);
      g.fetch<side>(gradients, head, query);
      Quad totals{};
      std::array<Balance, 4> met{};
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        totals[j] = problem.totals[problem.position(head, query + met_row(j))];
        met[j] = balances[problem.position(head, query + met_row(j))];
      }
      finish_copies();

      Patch<Rows> probabilities = problem.scores<Rows, true>(
          dots<Rows>(keys, queries, problem.q.width), head, query, first);
      Patch<Rows> slopes = dots<Rows>(values, gradients, g.width);
#pragma unroll
      for (int n = 0; n < 4 * Rows; ++n) {
        float& probability = probabilities[n / 4][n % 4];
        probability = weight_of(probability, totals[n % 4]) * met[n % 4].factor;
        slopes[n / 4][n % 4] = probability * (slopes[n / 4][n % 4] - met[n % 4].mean_pull);
      }
      add_weighted(of_values, probabilities, gradients, exchange);
      add_weighted(of_keys, slopes, queries, exchange);
    }
  }
  finish_copies();  // Keys that no query sees are still on their way.
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    k_gradient.store(group, first + own_row<Rows>(i), of_keys[i], problem.scale);
    v_gradient.store(group, first + own_row<Rows>(i), of_values[i], 1);
  }
}

int64_t rows_of(const View& heads) { return heads.numel() / heads.shape[3]; }

/// Calls `visitor.operator()<Rows>()`. More rows for a thread read shared memory less often, and
/// fewer make more blocks. The choice changes no bit.
template <class Visitor>
void visit_rows(const View& kept, const Visitor& visitor) {
  const auto fills = [&](int64_t blocks, int64_t rows) {
    return rows_of(kept) >= blocks * rows && 2 * kept.shape[2] > rows;
  };
  if (fills(4 * multiprocessors, height<8>)) return visitor.template operator()<8>();
  if (fills(multiprocessors, height<4>)) return visitor.template operator()<4>();
  visitor.template operator()<2>();
}

}  // namespace
}  // namespace tiles

bool suits_fused(const kernel::Attention& op, const View& q, const View& v, bool backward) {
  // Rows are counted in 32 bits, and so are blocks.
  const auto fits = [](const View& heads) {
    return heads.shape[3] <= tiles::side && tiles::rows_of(heads) <= INT32_MAX / 2;
  };
  if (!are_own_kernels_wanted() || q.dtype != float32 || op.dropout != 0 || !fits(q) || !fits(v)) {
    return false;
  }
  // Where launches are most of the time, it wins whatever it wastes.
  const int64_t keys = op.causal ? std::min(q.shape[2], v.shape[2]) : v.shape[2];
  const int64_t scores = tiles::rows_of(q) * keys;
  if (keys <= 4 * tiles::side && scores <= 1 << 22) return true;
  // Otherwise it needs full tiles and enough of them. Its gradient takes nine products to the
  // strips' five, which only a causal mask makes up for.
  constexpr int64_t least_rows = tiles::height<2>;
  return q.shape[2] >= least_rows && tiles::rows_of(q) >= multiprocessors / 2 * least_rows &&
         !is_tf32_allowed() && (!backward || op.causal);
}

void attend_fused(Gpu& gpu, const kernel::Attention& op, Views in, Views out) {
  using namespace tiles;
  const Problem problem(op, in[0], in[1], in[2], in.optional(3), out[1]);
  visit_rows(in[0], [&]<int Rows>() {
    const Shares<Rows> shares(problem.batch, problem.heads, problem.q.length, true);
    launch(gpu, attend<Rows>, shares.grid(2), problem, shares, Heads(out[0]));
  });
}

void differentiate_fused(Gpu& gpu, const kernel::Attention& op, Views in, Views out) {
  using namespace tiles;
  const Problem problem(op, in[1], in[2], in[3], in.optional(5), in[4]);
  const Heads g(in[0]);
  const Scratch<Balance> balances(gpu, in[4].numel());
  visit_rows(in[1], [&]<int Rows>() {
    const Shares<Rows> shares(problem.batch, problem.heads, problem.q.length, true);
    launch(gpu, differentiate_queries<Rows>, shares.grid(3), problem, shares, g, Heads(out[0]),
           balances.data());
  });
  visit_rows(in[2], [&]<int Rows>() {
    const Shares<Rows> shares(problem.batch, in[2].shape[1], in[2].shape[2], false);
    launch(gpu, differentiate_keys<Rows>, shares.grid(3), problem, shares, g, balances.data(),
           Heads(out[1]), Heads(out[2]));
  });
}

}  // namespace weft::cuda
