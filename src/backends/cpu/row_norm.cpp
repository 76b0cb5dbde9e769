// Layer norm and RMS norm. A row is read from memory once, and then again from L1.

#include <algorithm>
#include <cmath>
#include <optional>

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/lookahead.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"
#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/row_norm.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/rows.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Each step goes through all of the rows, so that the sums of short ones overlap.
template <class T>
HWY_FLATTEN void normalise_rows(kernel::RowNorm op, int64_t rows, int64_t count, const T* x,
                                const T* weight, const T* bias, T* y, T* statistics) {
  using V = Lanes<T>;
  const auto size = static_cast<T>(count);
  const auto distance = [=](int64_t row, T from) {
    return [=](int64_t i, int64_t n) { return V::load(x + row * count + i, n) - from; };
  };
  for (int64_t row = 0; row < rows; ++row) {
    // Summed from the first element, so that a large mean adds no rounding error.
    const T first = x[row * count];
    statistics[2 * row] = op.centred ? first + sum_over<T>(count, distance(row, first)) / size : 0;
  }
  for (int64_t row = 0; row < rows; ++row) {
    const auto deviation = distance(row, statistics[2 * row]);
    const T squares =
        sum_over<T>(count, [=](int64_t i, int64_t n) { return deviation(i, n) * deviation(i, n); });
    statistics[2 * row + 1] = 1 / std::sqrt(squares / size + static_cast<T>(op.eps));
  }
  for (int64_t row = 0; row < rows; ++row) {
    const auto deviation = distance(row, statistics[2 * row]);
    for_each_vector<T>(count, [=, scale = statistics[2 * row + 1]](int64_t i, int64_t n) {
      V value = deviation(i, n) * scale;
      if (weight != nullptr) value = value * V::load(weight + i, n);
      if (bias != nullptr) value = value + V::load(bias + i, n);
      value.store(y + row * count + i, n);
    });
  }
}

/// Writes `dx`, and adds to `sums` [2, count]. Either may be null.
template <class T>
HWY_FLATTEN void row_gradients(bool centred, int64_t count, const T* g, const T* x,
                               const T* statistics, const T* weight, T* dx, T* sums) {
  using V = Lanes<T>;
  const V scale = statistics[1];
  const auto normalised = [x, scale, mean = V(statistics[0])](int64_t i, int64_t n) {
    return (V::load(x + i, n) - mean) * scale;
  };
  if (sums != nullptr) {
    for_each_vector<T>(count, [=](int64_t i, int64_t n) {
      const V gradient = V::load(g + i, n);
      fma(gradient, normalised(i, n), V::load(sums + i, n)).store(sums + i, n);
      (gradient + V::load(sums + count + i, n)).store(sums + count + i, n);
    });
  }
  if (dx == nullptr) return;

  const auto weighted = [=](int64_t i, int64_t n) {
    return weight != nullptr ? V::load(g + i, n) * V::load(weight + i, n) : V::load(g + i, n);
  };
  const auto size = static_cast<T>(count);
  const T shift = centred ? sum_over<T>(count, weighted) / size : 0;
  const T slope =
      sum_over<T>(count, [=](int64_t i, int64_t n) { return weighted(i, n) * normalised(i, n); }) /
      size;
  for_each_vector<T>(count, [=](int64_t i, int64_t n) {
    (fma(normalised(i, n), -slope, weighted(i, n) - shift) * scale).store(dx + i, n);
  });
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

/// The parameters' gradients are summed in parts of at least this many rows.
constexpr int64_t least_part_rows = 16;
constexpr int64_t most_parts = 128;

}  // namespace

void run(const kernel::RowNorm& op, Views in, Views out) {
  const int64_t length = in[0].shape[1];
  const StagedInput x(in[0], working_layout(in[0]));
  const StagedOutput y(out[0], x.view());
  visit_float_dtype(in[0].dtype, [&]<class T>() {
    const auto leaf = WEFT_FOR_ACTIVE_ISA(normalise_rows<T>);
    const int64_t together = ceil_div(512, std::max<int64_t>(length, 1));
    const std::array aheads{Lookahead(x.view()), Lookahead(y.view())};
    parallel_for(in[0].shape[0], grain_for(length + 64), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; row += together) {
        for (const Lookahead& ahead : aheads) ahead.reach(row * length, together * length);
        leaf(op, std::min(together, end - row), length, x.data<T>() + row * length,
             data_or_null<T>(in.optional(1)), data_or_null<T>(in.optional(2)),
             y.data<T>() + row * length, out[1].as<T>() + 2 * row);
      }
    });
  });
  y.write_back();
}

void run(const kernel::RowNormBackward& op, Views in, Views out) {
  const int64_t rows = in[1].shape[0];
  const int64_t length = in[1].shape[1];
  const StagedInput g(in[0], working_layout(in[0]));
  const StagedInput x(in[1], g.view());
  std::optional<StagedOutput> dx;
  if (out.optional(0) != nullptr) dx.emplace(out[0], g.view());

  const int64_t part_rows = std::max(least_part_rows, ceil_div(rows, most_parts));
  const int64_t parts = ceil_div(rows, part_rows);
  visit_float_dtype(in[1].dtype, [&]<class T>() {
    const auto leaf = WEFT_FOR_ACTIVE_ISA(row_gradients<T>);
    const bool has_sums = out.optional(1) != nullptr;
    const Scratch<T> sums(has_sums ? parts * 2 * length : 0);
    parallel_for(parts, grain_for(2 * part_rows * length), [&](int64_t begin, int64_t end) {
      if (has_sums) std::fill_n(&sums[begin * 2 * length], (end - begin) * 2 * length, 0);
      for (int64_t row = begin * part_rows; row < std::min(end * part_rows, rows); ++row) {
        const int64_t at = row * length;
        leaf(op.centred, length, g.data<T>() + at, x.data<T>() + at, in[2].as<T>() + 2 * row,
             data_or_null<T>(in.optional(3)), dx ? dx->data<T>() + at : nullptr,
             has_sums ? &sums[row / part_rows * 2 * length] : nullptr);
      }
    });
    if (has_sums) {
      sum_parts(view_of(sums.data(), contiguous_layout({parts, 2, length}, dtype_of<T>)), out[1]);
    }
  });
  if (dx) dx->write_back();
}

}  // namespace weft::cpu
#endif
