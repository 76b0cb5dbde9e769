#include "backends/cpu/reduce_slab.h"

#include <algorithm>

#include "backends/cpu/block.h"
#include "backends/cpu/simd/isa.h"
#include "core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/reduce_slab.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

struct Product {
  template <class T>
  static constexpr T identity = 1;
  template <class T>
  WEFT_LANES_FUNCTION Lanes<T> operator()(Lanes<T> a, Lanes<T> b) const {
    return a * b;
  }
};

/// What is combined: each element, or a function of it.
enum class Term : uint8_t { itself, square, unless_nan };

template <Term Kind, class T>
HWY_INLINE Lanes<T> term_of(Lanes<T> values) {
  if constexpr (Kind == Term::square) return values * values;
  if constexpr (Kind == Term::unless_nan) return where(isnan(values), 0, values);
  return values;
}

template <Term Kind, class T>
HWY_INLINE Lanes<T> load_term(const T* from, int64_t n) {
  return term_of<Kind>(Lanes<T>::load(from, n));
}

template <class Combine>
HWY_INLINE auto combine_eight(const auto& row) {
  const Combine combine;
  const auto pair = [&](int64_t k) { return combine(row(k), row(k + 1)); };
  return combine(combine(pair(0), pair(2)), combine(pair(4), pair(6)));
}

/// A row that is being reduced, with the total of its terms so far.
template <class T, class Combine, Term Kind>
struct RowTotal {
  using V = Lanes<T>;

  HWY_INLINE void start(const T* first, int64_t count) {
    // An extreme may meet an element twice, so the last vector can step back to be whole.
    constexpr bool is_extreme =
        std::is_same_v<Combine, Largest> || std::is_same_v<Combine, Smallest>;
    const bool steps_back = is_extreme && count > V::count;
    row = first;
    columns = steps_back ? (count - 1) & -V::count : count;
    total = steps_back ? V::load(row + count - V::count) : V(Combine::template identity<T>);
  }

  HWY_INLINE void add_four_vectors(int64_t column) {
    total = Combine()(total, combine_four<T>(column, Combine(), terms_from(0)));
  }

  [[nodiscard]] HWY_INLINE T finish(int64_t done) const {
    return fold_vectors<T>(columns - done, Combine(), terms_from(done), total);
  }

  [[nodiscard]] HWY_INLINE auto terms_from(int64_t column) const {
    return [from = row + column](int64_t i, int64_t n) { return load_term<Kind>(from + i, n); };
  }

  V total;
  const T* row;
  int64_t columns;
};

template <class T, class Combine, Term Kind>
HWY_INLINE T reduce_row(const T* row, int64_t columns) {
  RowTotal<T, Combine, Kind> total;
  total.start(row, columns);
  return total.finish(0);
}

/// Reduces `far_streams` rows that are `gap` apart, in the order that each would have alone.
template <class T, class Combine, Term Kind>
HWY_INLINE void reduce_streams(const Slab& slab, int64_t first, int64_t gap) {
  constexpr int64_t step = 4 * Lanes<T>::count;
  RowTotal<T, Combine, Kind> totals[far_streams];
  for (int64_t s = 0; s < far_streams; ++s) {
    totals[s].start(static_cast<const T*>(slab.data) + (first + s * gap) * slab.row_step,
                    slab.columns);
  }
  const int64_t done = totals[0].columns & -step;
  for (int64_t i = 0; i < done; i += step) {
    for (auto& total : totals) total.add_four_vectors(i);
  }
  for (int64_t s = 0; s < far_streams; ++s) {
    static_cast<T*>(slab.values)[first + s * gap] = totals[s].finish(done);
  }
}

template <class T, class Combine, Term Kind = Term::itself>
HWY_FLATTEN void reduce_across(const Slab& slab) {
  // Each stream goes on into the next row, since the hardware follows a long one best.
  const int64_t gap = slab.is_far ? slab.rows / far_streams : 0;
  for (int64_t r = 0; r < gap; ++r) reduce_streams<T, Combine, Kind>(slab, r, gap);
  const int64_t columns = slab.columns;
  for (int64_t r = gap * far_streams; r < slab.rows; ++r) {
    const T* const row = static_cast<const T*>(slab.data) + r * slab.row_step;
    static_cast<T*>(slab.values)[r] = reduce_row<T, Combine, Kind>(row, columns);
  }
}

/// For rows that are shorter than a vector, whose totals can stay in a register.
template <class T, class Combine, Term Kind>
HWY_INLINE void reduce_down_narrow(const Slab& slab) {
  using V = Lanes<T>;
  const auto row = [&](int64_t r) {
    const T* const from = static_cast<const T*>(slab.data) + r * slab.row_step;
    return term_of<Kind>(V(load_ends<typename V::Tag>(from, slab.columns)));
  };
  V total = Combine::template identity<T>;
  int64_t r = 0;
  for (; r + 8 <= slab.rows; r += 8) {
    total = Combine()(total, combine_eight<Combine>([&](int64_t k) { return row(r + k); }));
  }
  for (; r < slab.rows; ++r) total = Combine()(total, row(r));
  T lanes[V::count];
  total.store(lanes);
  for (int64_t i = 0; i < slab.columns; ++i) {
    static_cast<T*>(slab.values)[i] = lanes[lane_after_ends(i, slab.columns)];
  }
}

template <class T, class Combine, Term Kind>
HWY_FLATTEN void reduce_down(const Slab& slab) {
  using V = Lanes<T>;
  if constexpr (HWY_TARGET != HWY_AVX3 && V::is_real) {
    if (slab.columns < V::count) return reduce_down_narrow<T, Combine, Kind>(slab);
  }
  const Combine combine;
  const int64_t step = slab.row_step;
  const int64_t columns = slab.columns;
  T totals[block_capacity];
  for (int64_t i = 0; i < columns; i += V::count)
    V(Combine::template identity<T>).store(totals + i);
  // The last vector steps back to be whole, and has totals of its own after the others'.
  const int64_t whole = columns & -V::count;
  const int64_t last = std::max<int64_t>(columns - V::count, 0);
  const auto update_totals = [&](const auto& updated) {
    for (int64_t i = 0; i < whole; i += V::count) {
      updated(V::load(totals + i), i, V::count).store(totals + i);
    }
    if (whole == columns) return;
    const V total = V::load(totals + whole);
    (whole > 0 ? updated(total, last, V::count) : updated(total, 0, columns)).store(totals + whole);
  };

  // Eight rows at a time: few enough streams for the prefetcher, and one update of the totals.
  const T* const rows = static_cast<const T*>(slab.data);
  const auto term = [&](int64_t r, int64_t i, int64_t n) {
    return load_term<Kind>(rows + r * step + i, n);
  };
  int64_t r = 0;
  for (; r + 8 <= slab.rows; r += 8) {
    update_totals([&](V total, int64_t i, int64_t n) {
      return combine(total, combine_eight<Combine>([&](int64_t k) { return term(r + k, i, n); }));
    });
  }
  if (r < slab.rows) {
    update_totals([&, end = slab.rows](V total, int64_t i, int64_t n) {
      for (int64_t k = r; k < end; ++k) total = combine(total, term(k, i, n));
      return total;
    });
  }
  if (whole < columns) V::load(totals + whole).store(totals + last);
  std::copy_n(totals, columns, static_cast<T*>(slab.values));
}

/// Finds each row's extreme, and then looks for it while the row is still in cache.
template <class T, class Combine>
HWY_FLATTEN void locate_across(const Slab& slab) {
  using V = Lanes<T>;
  if (slab.is_far) reduce_across<T, Combine>(slab);
  for (int64_t r = 0; r < slab.rows; ++r) {
    const T* const row = static_cast<const T*>(slab.data) + r * slab.row_step;
    T& extreme = static_cast<T*>(slab.values)[r];
    if (!slab.is_far) extreme = reduce_row<T, Combine, Term::itself>(row, slab.columns);
    for (int64_t i = 0;; i += V::count) {
      const V values = V::load(row + i, std::min(V::count, slab.columns - i));
      if (const int64_t lane = ((values == extreme) | isnan(values)).first(); lane >= 0) {
        slab.positions[r] = i + lane;
        break;
      }
    }
  }
}

template <class T, class Combine>
HWY_FLATTEN void locate_down(const Slab& slab) {
  using V = Lanes<T>;
  T extremes[block_capacity];
  // A slab has few enough rows that float32 counts them exactly.
  T found_in[block_capacity];
  for (int64_t i = 0; i < slab.columns; i += V::count) {
    V(Combine::template identity<T>).store(extremes + i);
    V(0).store(found_in + i);
  }
  for (int64_t r = 0; r < slab.rows; ++r) {
    const T* const row = static_cast<const T*>(slab.data) + r * slab.row_step;
    for_each_vector<T>(slab.columns, [&](int64_t i, int64_t n) {
      const V before = V::load(extremes + i);
      const V after = Combine()(before, V::load(row + i, n));
      after.store(extremes + i);
      where((after == before) | isnan(before), V::load(found_in + i), r).store(found_in + i);
    });
  }
  std::copy_n(extremes, slab.columns, static_cast<T*>(slab.values));
  for (int64_t i = 0; i < slab.columns; ++i) slab.positions[i] = static_cast<int64_t>(found_in[i]);
}

template <class T, class Combine, Term Kind = Term::itself>
SlabReducer reducer_of(bool across) {
  if constexpr (Kind == Term::itself || Lanes<T>::is_real) {
    return across ? reduce_across<T, Combine, Kind> : reduce_down<T, Combine, Kind>;
  }
  return nullptr;
}

template <class T>
SlabReducer reducer_for(kernel::Reduction reduction, bool across) {
  using enum kernel::Reduction;
  switch (reduction) {
    case sum:
    case mean: return reducer_of<T, Sum>(across);
    case nansum: return reducer_of<T, Sum, Term::unless_nan>(across);
    case sum_of_squares: return reducer_of<T, Sum, Term::square>(across);
    case prod: return reducer_of<T, Product>(across);
    case max: return reducer_of<T, Largest>(across);
    case min: return reducer_of<T, Smallest>(across);
    case argmax: return across ? locate_across<T, Largest> : locate_down<T, Largest>;
    case argmin: return across ? locate_across<T, Smallest> : locate_down<T, Smallest>;
  }
  return nullptr;
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

SlabReducer slab_reducer(kernel::Reduction reduction, DType compute, Direction direction) {
  return visit_compute_dtype(compute, [&]<class T>() {
    return WEFT_FOR_ACTIVE_ISA(reducer_for<T>)(reduction, direction == Direction::across);
  });
}

}  // namespace weft::cpu
#endif
