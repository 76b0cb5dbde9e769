// Values become unsigned keys that ascend in the wanted order, and positions break ties. That order
// is total, so there is one right answer however the work is split.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <type_traits>

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "core/dtype.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// The least of a long row that is worth a thread's own counts or candidates.
constexpr int64_t least_part = 1 << 15;
/// Selecting beats sorting when at most one element in this many is kept.
constexpr int64_t selection_ratio = 16;

template <class Key>
struct Entry {
  Key key;
  Key position;

  friend bool operator<(Entry a, Entry b) {
    if constexpr (sizeof(Key) == 4) {
      return (uint64_t{a.key} << 32 | a.position) < (uint64_t{b.key} << 32 | b.position);
    } else {
      return a.key != b.key ? a.key < b.key : a.position < b.position;
    }
  }
};

/// A contiguous row of values, read as keys.
template <class T>
struct Row {
  using Key = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  static constexpr Key all_bits = ~Key{0};
  static constexpr Key sign_bit = all_bits ^ (all_bits >> 1);

  const T* values;
  int64_t length;
  /// All ones to descend, or else zero.
  Key flip;

  [[nodiscard]] Key key(int64_t i) const {
    const T value = values[i];
    if constexpr (std::is_integral_v<T>) {
      return static_cast<Key>(value) ^ sign_bit ^ flip;
    } else {
      const auto bits = std::bit_cast<Key>(value + 0);  // The addition turns -0 into 0.
      const Key ascending = value < 0 ? ~bits : bits | sign_bit;
      return (std::isnan(value) ? all_bits : ascending) ^ flip;
    }
  }
  [[nodiscard]] Entry<Key> entry(int64_t i) const { return {key(i), static_cast<Key>(i)}; }
};

/// A range cut into parts of at least `least` elements, or left whole.
struct Parts {
  Parts(int64_t length, int64_t least)
      : total(length), count(std::max<int64_t>(1, length / least)) {}

  /// Calls `body(part, begin, end)` for each.
  void for_each(FunctionRef<void(int64_t, int64_t, int64_t)> body) const {
    const int64_t size = total / count;
    parallel_for(count, 1, [&](int64_t first, int64_t last) {
      for (int64_t part = first; part < last; ++part) {
        body(part, part * size, part + 1 == count ? total : (part + 1) * size);
      }
    });
  }

  int64_t total;
  int64_t count;
};

/// One pass of a radix sort: a stable sort by the byte of the key at `shift`.
template <class Key>
void sort_by_byte(const Entry<Key>* from, Entry<Key>* to, const Parts& parts, unsigned shift) {
  using Counts = std::array<Key, 256>;
  const Scratch<Counts> places(parts.count);
  parts.for_each([&places, from, shift](int64_t part, int64_t begin, int64_t end) {
    Counts counts{};
    for (int64_t i = begin; i < end; ++i) ++counts[from[i].key >> shift & 0xFF];
    places[part] = counts;
  });
  Key place = 0;
  for (size_t byte = 0; byte < 256; ++byte) {
    for (int64_t part = 0; part < parts.count; ++part) {
      place += std::exchange(places[part][byte], place);
    }
  }
  parts.for_each([&places, from, to, shift](int64_t part, int64_t begin, int64_t end) {
    Counts next = places[part];
    for (int64_t i = begin; i < end; ++i) to[next[from[i].key >> shift & 0xFF]++] = from[i];
  });
}

/// Sorts entries that are in order of position, and says which of the two buffers they end up in.
template <class Key>
const Entry<Key>* sorted(Entry<Key>* entries, Entry<Key>* spare, int64_t count) {
  // Each radix pass costs as much as some dozens of elements.
  if (count <= int64_t{16 * sizeof(Key)}) {
    std::sort(entries, entries + count);
    return entries;
  }
  Key varying = 0;
  for (int64_t i = 1; i < count; ++i) varying |= entries[i].key ^ entries[0].key;
  for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += 8) {
    if ((varying >> shift & 0xFF) == 0) continue;
    sort_by_byte(entries, spare, Parts(count, least_part), shift);
    std::swap(entries, spare);
  }
  return entries;
}

template <class T>
void sort_row(Row<T> row, int64_t k, int64_t* indices) {
  using Item = Entry<typename Row<T>::Key>;
  const Scratch<Item> buffers(2 * row.length);
  Item* const entries = buffers.data();
  for (int64_t i = 0; i < row.length; ++i) entries[i] = row.entry(i);
  const Item* const in_order = sorted(entries, entries + row.length, row.length);
  for (int64_t i = 0; i < k; ++i) indices[i] = static_cast<int64_t>(in_order[i].position);
}

/// Finds the first `k` entries of a part of a row, in no order. It collects those that beat the
/// k-th best so far and prunes them now and then, so most blocks cost one vectorised comparison.
template <class T, class Key>
void select_from_part(Row<T> row, int64_t begin, int64_t end, int64_t k, Entry<Key>* best) {
  constexpr int64_t block = 32;
  const Scratch<Entry<Key>> buffer(2 * k + block);
  Entry<Key>* const held = buffer.data();
  int64_t count = k;
  const auto prune = [&] {
    std::nth_element(held, held + k - 1, held + count);
    count = k;
    return held[k - 1].key;
  };

  for (int64_t i = 0; i < k; ++i) held[i] = row.entry(begin + i);
  Key bar = prune();
  for (int64_t start = begin + k; start < end; start += block) {
    const int64_t stop = std::min(start + block, end);
    Key better = 0;
    for (int64_t i = start; i < stop; ++i) better += row.key(i) < bar ? 1 : 0;
    if (better == 0) continue;
    for (int64_t i = start; i < stop; ++i) {
      held[count] = row.entry(i);
      count += held[count].key < bar ? 1 : 0;
    }
    if (count >= 2 * k) bar = prune();
  }
  prune();
  std::copy_n(held, k, best);
}

template <class T>
void select_from_row(Row<T> row, int64_t k, int64_t* indices) {
  using Item = Entry<typename Row<T>::Key>;
  const Parts parts(row.length, std::max(least_part, selection_ratio * k));
  const Scratch<Item> candidates(parts.count * k);
  Item* const best = candidates.data();
  parts.for_each([&](int64_t part, int64_t begin, int64_t end) {
    select_from_part(row, begin, end, k, best + part * k);
  });
  std::nth_element(best, best + k, best + parts.count * k);
  std::sort(best, best + k);
  for (int64_t i = 0; i < k; ++i) indices[i] = static_cast<int64_t>(best[i].position);
}

}  // namespace

void run(const kernel::Sort& op, Views in, Views out) {
  const int64_t length = in[0].shape[op.dim];
  const int64_t k = out[0].shape[op.dim];
  DType compute = compute_dtype(in[0].dtype);
  // Positions are as wide as keys.
  if (length > UINT32_MAX) compute = is_floating_point(compute) ? float64 : int64;

  Dims order = without(all_dims(in[0].rank()), op.dim);
  order.push_back(op.dim);
  const StagedInput x(in[0], ordered_layout(in[0].shape, order, compute));
  const StagedOutput indices(out[0], ordered_layout(out[0].shape, order, int64));

  const bool selects = k <= length / selection_ratio;
  const int64_t grain = grain_for(length * (selects ? 2 : 32));
  visit_compute_dtype(compute, [&]<class T>() {
    const auto order_row = selects ? select_from_row<T> : sort_row<T>;
    parallel_for(out[0].numel() / k, grain, [&](int64_t begin, int64_t end) {
      for (int64_t r = begin; r < end; ++r) {
        const Row<T> row{x.data<T>() + r * length, length, op.descending ? Row<T>::all_bits : 0};
        order_row(row, k, indices.data<int64_t>() + r * k);
      }
    });
  });
  indices.write_back();
}

}  // namespace weft::cpu
