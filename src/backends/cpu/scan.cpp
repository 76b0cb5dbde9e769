// Each line is scanned in order, with a 64-bit total, so a result depends on nothing but its line.
// Speed comes from scanning several lines side by side, and from giving threads lines of their own.

#include <algorithm>
#include <array>
#include <optional>
#include <type_traits>

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu {
namespace {

using kernel::Recurrence;

template <int64_t Value>
constexpr std::integral_constant<int64_t, Value> constant;

/// Enough contiguous lines to hide the latency of each one's chain of additions.
constexpr int64_t rows_at_once = 4;
/// Lines that interleave in memory are scanned in vectors, with their totals in L1.
constexpr int64_t columns_at_once = 512;

/// A dense tensor as [outer, length, inner], to be scanned along its middle.
struct Lines {
  int64_t outer;
  int64_t length;
  int64_t inner;
  bool reverse;
  /// If the lines are rows, those of `x` may have gaps between them.
  int64_t x_row_step = length;
};

template <class T>
struct Operands {
  const T* x;
  const T* links;
  T* y;
};

/// Evenly spaced lines.
template <class Step>
struct Spacing {
  int64_t first;
  Step apart;
};

/// Scans `count` lines. They may lie further apart in `x` than in the others.
template <Recurrence Kind, int64_t Capacity, class T>
void scan_together(Operands<T> operands, Lines lines, auto count, auto in_x, auto in_y) {
  using Total = std::conditional_t<std::is_integral_v<T>, T, double>;
  const T* const x = operands.x + in_x.first;
  T* const y = operands.y + in_y.first;
  const int64_t step = lines.reverse ? -lines.inner : lines.inner;
  const int64_t to_link = in_y.first + (lines.reverse ? lines.inner : 0);
  int64_t start = lines.reverse ? (lines.length - 1) * lines.inner : 0;

  std::array<Total, Capacity> totals;
  for (int64_t line = 0; line < count; ++line) {
    const T first = x[start + line * in_x.apart];
    // A sum starts from zero, which turns a leading -0 into 0.
    totals[line] = Kind == Recurrence::sum ? Total{0} + first : first;
    y[start + line * in_y.apart] = static_cast<T>(totals[line]);
  }
  for (int64_t i = 1; i < lines.length; ++i) {
    start += step;
    for (int64_t line = 0; line < count; ++line) {
      const int64_t at = start + line * in_y.apart;
      const T next = x[start + line * in_x.apart];
      Total& total = totals[line];
      if constexpr (Kind == Recurrence::linear) total *= operands.links[at + to_link];
      total = Kind == Recurrence::product ? total * next : total + next;
      y[at] = static_cast<T>(total);
    }
  }
}

template <Recurrence Kind, class T>
void scan_rows(Operands<T> operands, Lines lines) {
  parallel_for(lines.outer, grain_for(2 * lines.length), [&](int64_t row, int64_t end) {
    const auto from_row = [&](int64_t apart) { return Spacing<int64_t>{row * apart, apart}; };
    for (; row + rows_at_once <= end; row += rows_at_once) {
      scan_together<Kind, rows_at_once>(operands, lines, constant<rows_at_once>,
                                        from_row(lines.x_row_step), from_row(lines.length));
    }
    for (; row < end; ++row) {
      scan_together<Kind, 1>(operands, lines, constant<1>, from_row(lines.x_row_step),
                             from_row(lines.length));
    }
  });
}

/// Interleaved lines, cut into strips that threads share out.
struct Strips {
  explicit Strips(Lines lines)
      : width(even_part(lines.inner, columns_at_once)),
        across(ceil_div(lines.inner, width)),
        count(lines.outer * across),
        // A core fetches past the end of its part of a row, and so takes lines from the core that
        // writes the next part. For a part of one strip, that costs more than the second core
        // saves.
        grain(std::max(grain_for(lines.length * width), std::min<int64_t>(across, 2))) {}

  int64_t width;
  int64_t across;
  int64_t count;
  int64_t grain;
};

template <Recurrence Kind, class T>
void scan_columns(Operands<T> operands, Lines lines) {
  const Strips strips(lines);
  parallel_for(strips.count, strips.grain, [&](int64_t begin, int64_t end) {
    for (int64_t strip = begin; strip < end; ++strip) {
      const int64_t column = strip % strips.across * strips.width;
      const Spacing<decltype(constant<1>)> neighbours{
          strip / strips.across * lines.length * lines.inner + column, {}};
      // The totals of so few stay in registers.
      if (lines.inner == 2) {
        scan_together<Kind, 2>(operands, lines, constant<2>, neighbours, neighbours);
      } else if (lines.inner == 3) {
        scan_together<Kind, 3>(operands, lines, constant<3>, neighbours, neighbours);
      } else {
        scan_together<Kind, columns_at_once>(
            operands, lines, std::min(strips.width, lines.inner - column), neighbours, neighbours);
      }
    }
  });
}

template <Recurrence Kind, class T>
void scan(Operands<T> operands, Lines lines) {
  if (lines.inner == 1) {
    scan_rows<Kind>(operands, lines);
  } else {
    scan_columns<Kind>(operands, lines);
  }
}

/// The step between the rows of a slice that can be read where it lies, instead of as `wanted`.
std::optional<int64_t> row_step_of(const View& x, const Layout& wanted, Lines lines) {
  if (lines.inner != 1 || x.dtype != wanted.dtype || !wanted.is_contiguous()) return std::nullopt;
  const std::optional strides = reshaped_strides(x, {lines.outer, lines.length});
  if (!strides || (*strides)[1] != 1) return std::nullopt;
  return (*strides)[0];
}

}  // namespace

void run(const kernel::Scan& op, Views in, Views out) {
  const DType compute = is_floating_point(out[0].dtype) ? compute_dtype(out[0].dtype) : int64;
  const Layout layout = ordered_layout(out[0].shape, memory_order(out[0]), compute);
  const int64_t length = layout.shape[op.dim];
  const int64_t inner = layout.strides[op.dim];
  Lines lines{layout.numel() / (length * inner), length, inner, op.reverse};

  // A thread that scans alone stages alone too, or it would read from the other cores' caches.
  std::optional<ThreadLimit> alone;
  if (const Strips strips(lines); inner > 1 && strips.count < 2 * strips.grain) alone.emplace(1);

  const std::optional row_step = row_step_of(in[0], layout, lines);
  lines.x_row_step = row_step.value_or(length);
  const StagedInput x(in[0], row_step ? in[0] : layout);
  std::optional<StagedInput> links;
  if (op.recurrence == Recurrence::linear) links.emplace(in[1], layout);
  const StagedOutput y(out[0], layout);
  const auto scan_as = [&]<class T>() {
    const Operands<T> operands{x.data<T>(), links ? links->data<T>() : nullptr, y.data<T>()};
    switch (op.recurrence) {
      case Recurrence::sum: scan<Recurrence::sum>(operands, lines); break;
      case Recurrence::product: scan<Recurrence::product>(operands, lines); break;
      case Recurrence::linear: scan<Recurrence::linear>(operands, lines); break;
    }
  };
  if (compute == int64) {
    scan_as.operator()<uint64_t>();  // Unsigned, so that overflow wraps.
  } else {
    visit_float_dtype(compute, scan_as);
  }
  y.write_back();
}

}  // namespace weft::cpu
