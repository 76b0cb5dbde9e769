// Blocking for the matrix unit. A task packs a block of B to stay in L2, and streams it past one
// strip of A after another. No cut changes an element's chain of additions.

#include "backends/cpu/gemm/amx/product.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/parallel.h"
#include "weft/core/threads.h"

namespace weft::cpu::amx {
namespace {

/// Squares in a block of B: half of the 2 MiB of L2 that comes with the unit.
constexpr int64_t most_block = 512;
/// Squares along the depth of a block, so that a deep one is still wide enough to reuse A.
constexpr int64_t most_layer = 64;

/// A strip is `side` rows, a panel `side` columns, and a step `side` of the depth.
class BlockedProduct {
 public:
  BlockedProduct(const Loops& loops, const Product& product)
      : loops_(loops),
        p_(product),
        strips_(ceil_div(p_.rows, side)),
        panels_(ceil_div(p_.columns, side)),
        steps_(ceil_div(p_.depth, side)),
        layer_(even_part(steps_, most_layer)),
        strips_in_place_(a_lies_in_squares() ? p_.rows / side : 0),
        packed_a_((strips_ - strips_in_place_) * steps_) {
    const int64_t threads = std::clamp<int64_t>(cycles() / grain_for(1), 1, get_num_threads());
    int64_t row_cuts = 1;
    int64_t column_cuts = ceil_div(panels_, most_block / layer_);
    // A cut of the rows packs B once more, and a cut of the columns only reads A once more.
    while (row_cuts * column_cuts % threads != 0 && row_cuts * column_cuts < 8 * threads) {
      ++(strips_ / row_cuts > 2 * panels_ / column_cuts ? row_cuts : column_cuts);
    }
    block_strips_ = ceil_div(strips_, row_cuts);
    block_panels_ = ceil_div(panels_, column_cuts);
  }

  void run() const {
    if (const int64_t row = strips_in_place_ * side; row < p_.rows) {
      pack_all(Role::left, p_.a.from(row, 0), p_.rows - row, packed_a_.data());
    }
    const Square* const kept = kept_panels();
    const int64_t across = ceil_div(panels_, block_panels_);
    const int64_t blocks = ceil_div(strips_, block_strips_) * across;
    parallel_for(blocks, grain_for(cycles() / blocks), [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        run_block(block / across * block_strips_, block % across * block_panels_, kept);
      }
    });
  }

 private:
  [[nodiscard]] int64_t cycles() const { return cycles_of(p_.rows, p_.columns, p_.depth); }

  /// Whether each row of a square of A is one cache line, so that it can be read where it lies.
  [[nodiscard]] bool a_lies_in_squares() const {
    return p_.a.column_step == 1 && p_.depth % side == 0 && p_.a.row_step % side == 0 &&
           reinterpret_cast<uintptr_t>(p_.a.data) % alignof(Square) == 0;
  }

  [[nodiscard]] Left left_of(int64_t strip, int64_t step) const {
    if (strip < strips_in_place_) {
      return {p_.a.from(strip * side, step * side).data, p_.a.row_step, side, side * p_.a.row_step};
    }
    const Square& first = packed_a_[(strip - strips_in_place_) * steps_ + step];
    return {first.elements.data(), side, side * side, steps_ * side * side};
  }

  void pack_all(Role role, Matrix<BFloat16> lines, int64_t count, Square* squares) const {
    parallel_for(ceil_div(count, side), grain_for(256 * steps_), [&](int64_t begin, int64_t end) {
      loops_.pack(role, lines.from(begin * side, 0), std::min(end * side, count) - begin * side,
                  p_.depth, squares + begin * steps_);
    });
  }

  /// All of a frozen B, packed; or null.
  [[nodiscard]] const Square* kept_panels() const {
    if (p_.packings == nullptr) return nullptr;
    const Packings::Key key{reinterpret_cast<intptr_t>(p_.b.data), p_.b.row_step, p_.b.column_step,
                            p_.depth, p_.columns};
    return static_cast<const Square*>(
        p_.packings->find(key, panels_ * steps_ * sizeof(Square), [&](void* space) {
          pack_all(Role::right, p_.b.transposed(), p_.columns, static_cast<Square*>(space));
        }));
  }

  void run_block(int64_t first_strip, int64_t first_panel, const Square* kept) const {
    const int64_t strips = std::min(block_strips_, strips_ - first_strip);
    const int64_t panels = std::min(block_panels_, panels_ - first_panel);
    const int64_t column = first_panel * side;
    const int64_t columns = std::min(panels * side, p_.columns - column);
    const Scratch<Square> packed(kept != nullptr ? 0 : panels * layer_);
    const Scratch<Sums> sums(layer_ < steps_ ? strips * panels : 0);

    loops_.claim();
    for (int64_t step = 0; step < steps_; step += layer_) {
      const int64_t steps = std::min(layer_, steps_ - step);
      if (kept == nullptr) {
        loops_.pack(Role::right, p_.b.from(step * side, column).transposed(), columns,
                    std::min(steps * side, p_.depth - step * side), packed.data());
      }
      const Square* const right =
          kept != nullptr ? kept + first_panel * steps_ + step : packed.data();
      for (int64_t i = 0; i < strips; ++i) {
        const int64_t row = (first_strip + i) * side;
        loops_.multiply({.rows = std::min(side, p_.rows - row),
                         .columns = columns,
                         .steps = steps,
                         .left = left_of(first_strip + i, step),
                         .right = right,
                         .panel_step = kept != nullptr ? steps_ : steps,
                         .earlier = step > 0 ? &sums[i * panels] : nullptr,
                         .later = step + steps < steps_ ? &sums[i * panels] : nullptr,
                         .result = p_.result.from(row, column)});
      }
    }
    loops_.release();
  }

  const Loops& loops_;
  const Product& p_;
  int64_t strips_;
  int64_t panels_;
  int64_t steps_;
  int64_t layer_;
  int64_t strips_in_place_;
  Scratch<Square> packed_a_;
  int64_t block_strips_;
  int64_t block_panels_;
};

}  // namespace

int64_t cycles_of(int64_t rows, int64_t columns, int64_t depth) {
  const int64_t strips = ceil_div(rows, side);
  const int64_t panels = ceil_div(columns, side);
  const int64_t steps = ceil_div(depth, side);
  return 64 * strips * panels * (steps + 4) + 128 * (strips + panels) * steps;
}

void multiply(const Loops& loops, const Product& product) { BlockedProduct(loops, product).run(); }

}  // namespace weft::cpu::amx
