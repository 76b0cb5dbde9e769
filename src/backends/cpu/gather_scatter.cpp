#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "backends/cpu/indexed_loop.h"
#include "backends/cpu/kernels.h"
#include "core/arithmetic.h"
#include "core/dtype.h"

namespace weft::cpu {
namespace {

using kernel::Combine;
using Row = IndexedLoop::Row;
using Sheet = IndexedLoop::Sheet;

/// For rows of `Count` elements that all lie at the same distances from their row's first.
template <int64_t Count, class T>
void gather_short_rows(const Sheet& sheet, const T* from, T* to) {
  std::array<int64_t, Count> distances;
  for (int64_t i = 0; i < Count; ++i) distances[i] = sheet.first.in_x(i) - sheet.first.in_x(0);
  sheet.for_each_row([=](const Row& row) {
    const T* const first = from + row.in_x(0);
    T* const results = to + row.in_grid(0);
#pragma GCC unroll 8
    for (int64_t i = 0; i < Count; ++i) results[i] = first[distances[i]];
  });
}

template <class T>
void gather_sheet(const Sheet& sheet, const T* from, T* to) {
  static constexpr std::array short_rows{gather_short_rows<2, T>, gather_short_rows<3, T>,
                                         gather_short_rows<4, T>, gather_short_rows<5, T>,
                                         gather_short_rows<6, T>, gather_short_rows<7, T>,
                                         gather_short_rows<8, T>};
  const int64_t count = sheet.first.count;
  const bool rows_are_alike = sheet.step.offsets == 0 || sheet.first.step.offsets == 0;
  if (rows_are_alike && sheet.first.step.grid == 1 && count >= 2 && count <= 8) {
    return short_rows[count - 2](sheet, from, to);
  }
  sheet.for_each_row([=](const Row& row) {
    if (row.is_dense()) {
      std::copy_n(from + row.in_x(0), row.count, to + row.in_grid(0));
      return;
    }
    for (int64_t i = 0; i < row.count; ++i) to[row.in_grid(i)] = from[row.in_x(i)];
  });
}

template <Combine how, class T>
T combined(T old, T value) {
  if constexpr (how == Combine::replace) {
    return value;
  } else if constexpr (how == Combine::add) {
    return wrapping_add(old, value);
  } else if constexpr (how == Combine::multiply && std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(old) * static_cast<uint64_t>(value));
  } else if constexpr (how == Combine::multiply) {
    return old * value;
  } else {
    const bool beats = how == Combine::max ? value > old : value < old;
    return beats || std::isnan(value) ? value : old;
  }
}

template <Combine how, class T>
void scatter_rows(const IndexedLoop& loop, const View& source, const View& y) {
  const auto scatter_row = [from = source.as<const T>(), to = y.as<T>()](const Row& row) {
    if (row.is_dense()) {
      const T* const values = from + row.in_grid(0);
      T* const run = to + row.in_x(0);
      for (int64_t i = 0; i < row.count; ++i) run[i] = combined<how>(run[i], values[i]);
      return;
    }
    for (int64_t i = 0; i < row.count; ++i) {
      T& element = to[row.in_x(i)];
      element = combined<how>(element, from[row.in_grid(i)]);
    }
  };
  loop.write([&](const Sheet& sheet) { sheet.for_each_row(scatter_row); });
}

void scatter(const kernel::Scatter& op, Views in, const View& source, const View& y) {
  const IndexedLoop loop(op.addressing, y, source, in, 2);
  if (in[0].data != y.data) copy(in[0], y);
  if (op.combine == Combine::replace) {
    visit_element_size(y.dtype,
                       [&]<class T>() { scatter_rows<Combine::replace, T>(loop, source, y); });
    return;
  }
  visit_compute_dtype(y.dtype, [&]<class T>() {
    switch (op.combine) {
      case Combine::add: return scatter_rows<Combine::add, T>(loop, source, y);
      case Combine::multiply: return scatter_rows<Combine::multiply, T>(loop, source, y);
      case Combine::max: return scatter_rows<Combine::max, T>(loop, source, y);
      default: return scatter_rows<Combine::min, T>(loop, source, y);
    }
  });
}

}  // namespace

void run(const kernel::Gather& op, Views in, Views out) {
  const IndexedLoop loop(op.addressing, in[0], out[0], in, 1);
  visit_element_size(in[0].dtype, [&]<class T>() {
    loop.read(
        [&](const Sheet& sheet) { gather_sheet(sheet, in[0].as<const T>(), out[0].as<T>()); });
  });
}

void run(const kernel::Scatter& op, Views in, Views out) {
  const DType compute = compute_dtype(out[0].dtype);
  if (in[1].numel() == 0) {
    if (in[0].data != out[0].data) copy(in[0], out[0]);
  } else if (op.combine == Combine::replace || compute == out[0].dtype) {
    scatter(op, in, in[1], out[0]);
  } else {
    const StagedInput source(in[1], dense_like(in[1], compute));
    const StagedOutput y(out[0], dense_like(out[0], compute));
    scatter(op, in, source.view(), y.view());
    y.write_back();
  }
}

}  // namespace weft::cpu
