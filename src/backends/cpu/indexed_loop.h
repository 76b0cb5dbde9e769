#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "backends/cpu/copy.h"
#include "core/function_ref.h"
#include "dispatch/backend.h"

namespace weft::cpu {

/// The plan of a loop that pairs each element of a grid with the element of `x` that it addresses.
class IndexedLoop {
 public:
  /// A place, or a step, in each of the three arrays that the loop walks.
  struct Cursor {
    int64_t grid = 0;
    int64_t x = 0;
    int64_t offsets = 0;

    void advance(const Cursor& step, int64_t times) {
      grid += step.grid * times;
      x += step.x * times;
      offsets += step.offsets * times;
    }
    friend bool operator==(const Cursor&, const Cursor&) = default;
  };

  /// A run of elements along the innermost axis.
  struct Row {
    int64_t count;
    Cursor start;
    Cursor step;
    const int64_t* offsets;
    int64_t scale;

    [[nodiscard]] int64_t in_grid(int64_t i) const { return start.grid + i * step.grid; }
    [[nodiscard]] int64_t in_x(int64_t i) const {
      return start.x + i * step.x + offsets[start.offsets + i * step.offsets] * scale;
    }
    /// Whether its elements are neighbours on both sides.
    [[nodiscard]] bool is_dense() const { return step == Cursor{1, 1, 0}; }
  };

  /// Rows that are evenly spaced. They go together so that short ones do not each pay for a call.
  struct Sheet {
    Row first;
    int64_t rows;
    Cursor step;

    // It works on copies, or every store could be to them and would have them read anew.
    void for_each_row(const auto body) const {
      const Cursor next = step;
      Row row = first;
      for (int64_t left = rows; left > 0; --left, row.start.advance(next, 1)) body(row);
    }
  };
  using Body = FunctionRef<void(const Sheet&)>;

  /// The indices are `in[first_index]` onwards. Throws if one is out of range.
  IndexedLoop(const kernel::Addressing& addressing, const Layout& x, const Layout& grid, Views in,
              int first_index);

  /// Calls `body` on sheets that cover the grid, in any order.
  void read(Body body) const;
  /// Gives each element of `x` to one thread, which reaches it in the grid's row-major order.
  void write(Body body) const;

 private:
  struct Axis {
    int64_t size;
    Cursor step;
  };
  /// From the fastest to the slowest.
  using Axes = std::array<Axis, max_rank>;

  Layout find_offsets(const kernel::Addressing& addressing, const Layout& x, Views in,
                      int first_index);
  void plan_axes(const Dims& follows, const Layout& x, const Layout& grid, const Layout& offsets);
  [[nodiscard]] std::optional<int> axis_to_share() const;
  void walk(const Axes& axes, Cursor at, int64_t begin, int64_t end, Body body) const;
  /// Walks these entries of the `shared` axis, and all of the others.
  void walk_share(int shared, int64_t begin, int64_t end, Body body) const;
  /// For more threads than that axis has shares, as for an embedding's gradient. A task takes one
  /// share of the rows that go to one group of places, and passes over the rest.
  void write_by_destination(int shared, int64_t shares, int64_t groups, Body body) const;

  /// What the indices add to a place in `x`, in units of `scale_`. A lone index needs no table.
  const int64_t* offsets_ = nullptr;
  int64_t scale_ = 1;
  std::optional<Scratch<int64_t>> table_;

  Axes axes_{};
  int rank_ = 0;
  int64_t count_;
};

}  // namespace weft::cpu
