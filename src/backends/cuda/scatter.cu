// Values that may meet at one element are sorted by where they go, and one thread then combines
// them in order, so the result is the CPU's. Only the axes along which the place changes are
// sorted: for an embedding's gradient the tokens, and not their features.

#include <numeric>

#include "backends/cuda/copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/offsets.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/indexed.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/sort.h"
#include "core/dtype.h"
#include "weft/core/cuda.h"

namespace weft::cuda {
namespace {

using kernel::Combine;

/// The grid's axes in two sets. Both give offsets into the source and into `y`.
struct Plan {
  /// In row-major order, and with the place in the index third.
  Offsets<3> senders;
  /// Along these, values go side by side to elements of their own.
  Offsets<2> carried;
  Divisor carried_count;
  IndexReader index;
  Combine combine;
  /// Set to 1 if the index is bad. It is null unless the scatter is in place, and has `x` to lose.
  unsigned* refused;

  [[nodiscard]] __device__ int64_t count() const { return senders.count() * carried.count(); }
  [[nodiscard]] __device__ bool is_refused() const { return refused != nullptr && *refused != 0; }
};

template <class T>
__device__ T combined(Combine how, T old, T value) {
  switch (how) {
    case Combine::add: return Sum()(old, value);
    case Combine::multiply: return Product()(old, value);
    case Combine::max: return Largest()(value, old);
    case Combine::min: return Smallest()(value, old);
    default: return value;
  }
}

__global__ void check_index(const __grid_constant__ Plan plan) {
  for (const int64_t i : each_thread(plan.senders.count())) {
    if (plan.index[plan.senders[i][2]] == IndexReader::bad) *plan.refused = 1;
  }
}

template <class T>
__device__ void add_atomically(T* element, T value) {
  if constexpr (std::is_same_v<T, int64_t>) {
    atomicAdd(reinterpret_cast<unsigned long long*>(element),
              static_cast<unsigned long long>(value));
  } else {
    atomicAdd(element, value);
  }
}

/// A thread for each value. If `atomic`, the dtype is `T`'s and the values are added.
template <class T>
__global__ void scatter_at_once(const __grid_constant__ Plan plan, bool atomic, Elements<T> source,
                                Elements<T> y) {
  if (plan.is_refused()) return;
  for (const int64_t i : each_thread(plan.count())) {
    const auto [sender, along] = plan.carried_count.divide(i);
    const auto [from, followed, entry] = plan.senders[sender];
    const int64_t offset = plan.index[entry];
    if (offset == IndexReader::bad) continue;
    const auto [further_from, further_to] = plan.carried[along];
    const T value = source.load(from + further_from);
    const int64_t to = followed + offset + further_to;
    if (atomic) {
      add_atomically(reinterpret_cast<T*>(y.data) + to, value);
    } else {
      y.store(to,
              plan.combine == Combine::replace ? value : combined(plan.combine, y.load(to), value));
    }
  }
}

/// A key counts in `unit`s of the offset in `y`. A bad index gets `nowhere`, past all the others.
struct Keys {
  Divisor unit;
  int64_t nowhere;
};

template <class Key>
__global__ void find_places(const __grid_constant__ Plan plan, Keys keys, Entry<Key>* entries) {
  for (const int64_t i : each_thread(plan.senders.count())) {
    const std::array<int64_t, 3> at = plan.senders[i];
    const int64_t offset = plan.index[at[2]];
    const int64_t key =
        offset == IndexReader::bad ? keys.nowhere : keys.unit.divide(at[1] + offset).quotient;
    entries[i] = {static_cast<Key>(key), static_cast<Key>(i)};
  }
}

/// The thread of the first entry with each key does the work of all of them.
template <class T, class Key>
__global__ void scatter_in_order(const __grid_constant__ Plan plan, Keys keys,
                                 const Entry<Key>* entries, Elements<T> source, Elements<T> y) {
  if (plan.is_refused()) return;
  for (const int64_t i : each_thread(plan.count())) {
    const Divisor::Result split = plan.carried_count.divide(i);
    const Entry<Key>* const group = entries + split.quotient;
    const Key key = group->key;
    if (key == static_cast<Key>(keys.nowhere) || (group != entries && group[-1].key == key))
      continue;

    const int64_t left = plan.senders.count() - split.quotient;
    int64_t bound = 1;
    while (bound < left && group[bound].key == key) bound *= 2;
    const int64_t size =
        first_where(std::min(bound, left), [&](int64_t k) { return group[k].key != key; });

    const auto [further_from, further_to] = plan.carried[split.remainder];
    const int64_t to = static_cast<int64_t>(key) * keys.unit.value() + further_to;
    const bool replaces = plan.combine == Combine::replace;
    T total = replaces ? 0 : y.load(to);
    for (int64_t k = replaces ? size - 1 : 0; k < size; ++k) {
      const int64_t from = plan.senders[static_cast<int64_t>(group[k].position)][0];
      total = combined(plan.combine, total, source.load(from + further_from));
    }
    y.store(to, total);
  }
}

template <class T>
void sort_and_scatter(Gpu& gpu, const Plan& plan, int64_t unit, const View& source, const View& y) {
  const int64_t senders = plan.senders.count();
  const Keys keys{Divisor(unit), ceil_div(y.extent(), unit)};
  const int bits = bits_below(keys.nowhere + 1);
  visit_key(bits, senders, [&]<class Key>() {
    const Scratch<Entry<Key>> entries(gpu, senders);
    launch(gpu, find_places<Key>, thread_for_each(senders), plan, keys, entries.data());
    sort_rows(gpu, entries.data(), 1, senders, bits);
    launch(gpu, scatter_in_order<T, Key>, thread_for_each(source.numel()), plan, keys,
           entries.data(), source, y);
  });
}

void scatter(Gpu& gpu, const kernel::Scatter& op, Views in, const View& source, const View& y) {
  const Indexed indexed(gpu, op.addressing, y, source.shape, in, 2);
  Dims sending;
  Dims carrying;
  bool may_meet = false;
  int64_t unit = indexed.index.stride;
  for (int d = 0; d < source.rank(); ++d) {
    const int64_t followed = indexed.followed_strides[d];
    if (source.shape[d] == 1) continue;
    if (followed != 0 && indexed.index_strides[d] == 0) {
      carrying.push_back(d);
    } else {
      sending.push_back(d);
      may_meet = may_meet || followed == 0;
      unit = std::gcd(unit, followed);
    }
  }
  std::ranges::sort(carrying, std::greater(),
                    [&](int64_t d) { return indexed.followed_strides[d]; });
  const Axes<3> senders(source.shape, sending,
                        {source.strides, indexed.followed_strides, indexed.index_strides});
  const Axes<2> carried(source.shape, carrying, {source.strides, indexed.followed_strides});

  const Scratch<unsigned> refused(gpu, in[0].data == y.data ? 1 : 0);
  const Plan plan{Offsets(senders), Offsets(carried), Divisor(carried.numel()),
                  indexed.index,    op.combine,       refused.data()};
  if (plan.refused != nullptr) {
    refused.zero();
    launch(gpu, check_index, thread_for_each(senders.numel()), plan);
  }

  // Integers add up to the same in any order.
  const bool any_order = !are_deterministic_algorithms_enabled() ||
                         (op.combine == Combine::add && !is_floating_point(y.dtype));
  const bool atomic =
      may_meet && any_order && op.combine == Combine::add && y.dtype == compute_dtype(y.dtype);
  visit_compute_dtype(y.dtype, [&]<class T>() {
    if (!may_meet || atomic || (any_order && op.combine == Combine::replace)) {
      launch(gpu, scatter_at_once<T>, thread_for_each(source.numel()), plan, atomic, source, y);
    } else {
      sort_and_scatter<T>(gpu, plan, std::max<int64_t>(unit, 1), source, y);
    }
  });
}

}  // namespace

void run(Gpu& gpu, const kernel::Scatter& op, Views in, Views out) {
  copy(gpu, in[0], out[0]);
  if (in[1].numel() == 0) return;
  if (op.combine == Combine::replace) {
    scatter(gpu, op, in, as_bits(in[1]), as_bits(out[0]));
  } else {
    scatter(gpu, op, in, in[1], out[0]);
  }
}

}  // namespace weft::cuda
