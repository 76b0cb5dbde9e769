#include "backends/cpu/random.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/block.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/isa.h"
#include "core/arithmetic.h"
#include "core/convert.h"
#include "core/dtype.h"
#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/random.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/exponential.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Words `first` to `first + count` of the stream, both multiples of 4. The compiler vectorises it.
void stream_words(RandomStream stream, int64_t first, int64_t count, uint32_t* HWY_RESTRICT words) {
  for (int64_t i = 0; i < count / 4; ++i) {
    const RandomBlock block = philox(stream, static_cast<uint64_t>(first / 4 + i));
    words[4 * i] = block.a;
    words[4 * i + 1] = block.b;
    words[4 * i + 2] = block.c;
    words[4 * i + 3] = block.d;
  }
}

/// Elements `first` to `first + count` of a draw in [0, 1), each with `bits` random bits. `count`
/// is a multiple of 4 and at most `block_capacity`.
template <class T>
void unit_draws(RandomStream stream, int64_t first, int64_t count, int bits, T* HWY_RESTRICT out) {
  constexpr int64_t words_each = sizeof(T) / sizeof(uint32_t);
  uint32_t words[block_capacity * words_each];
  stream_words(stream, first * words_each, count * words_each, words);
  const T unit = T{1} / static_cast<T>(int64_t{1} << bits);
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (words_each == 1) {
      out[i] = static_cast<T>(static_cast<int32_t>(words[i] >> (32 - bits))) * unit;
    } else {
      const uint64_t both = uint64_t{words[2 * i]} << 32 | words[2 * i + 1];
      out[i] = static_cast<T>(static_cast<int64_t>(both >> (64 - bits))) * unit;
    }
  }
}

/// Turns each pair of draws in [0, 1) into a pair of normal ones, in place.
template <class T>
HWY_FLATTEN void box_muller(T* HWY_RESTRICT values, int64_t count, T mean, T stddev) {
  using V = Lanes<T>;
  using F = RealFormat<T>;
  T firsts[block_capacity / 2];
  T seconds[block_capacity / 2];
  const int64_t pairs = count / 2;
  for (int64_t i = 0; i < pairs; ++i) {
    firsts[i] = values[2 * i];
    seconds[i] = values[2 * i + 1];
  }

  static constexpr auto sine_terms = series<T, (F::single ? 7 : 11)>(
      [](int k) { return (k % 2 == 0 ? 1 : -1) * inverse_factorial(2 * k + 1); });
  static constexpr auto cosine_terms = series<T, (F::single ? 7 : 11)>(
      [](int k) { return (k % 2 == 0 ? 1 : -1) * inverse_factorial(2 * k); });
  for_each_vector<T>(pairs, [&](int64_t i, int64_t n) {
    // The angle is a whole number of half turns, and a rest of at most a quarter turn.
    const V half_turns = V::load(seconds + i, n) * 2;
    const V whole = (half_turns + F::rounder) - F::rounder;
    const V rest = (half_turns - whole) * std::numbers::pi_v<T>;
    const V length = sqrt(log(1 - V::load(firsts + i, n)) * -2) * stddev;
    const V radius = where(whole == 1, -length, length);
    fma(radius, polynomial(rest * rest, cosine_terms), mean).store(firsts + i, n);
    fma(radius, rest * polynomial(rest * rest, sine_terms), mean).store(seconds + i, n);
  });

  for (int64_t i = 0; i < pairs; ++i) {
    values[2 * i] = firsts[i];
    values[2 * i + 1] = seconds[i];
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

/// Fills a contiguous view a block at a time, from `draw(first, count, values)`. The counts are
/// rounded up to whole Philox blocks.
template <class T>
void fill_by_blocks(const View& view, const auto& draw) {
  const int64_t total = view.numel();
  parallel_for(ceil_div(total, block_capacity), 2, [&](int64_t begin, int64_t end) {
    T values[block_capacity];
    for (int64_t first = begin * block_capacity; first < end * block_capacity;
         first += block_capacity) {
      const int64_t count = std::min(block_capacity, total - first);
      draw(first, round_up(count, 4), values);
      copy_block(Block::dense(values, dtype_of<T>, count),
                 Block::dense(view.data, view.dtype, count).from(0, first), 1, count);
    }
  });
}

/// A draw in [0, range) from two words. It is biased by less than range / 2^64.
uint64_t below(uint64_t range, const uint32_t* words) {
  const uint64_t bits = uint64_t{words[0]} << 32 | words[1];
  return static_cast<uint64_t>(static_cast<__uint128_t>(bits) * range >> 64);
}

}  // namespace

const float* float_draws(RandomStream stream, int64_t first, int64_t count, float* space) {
  const int64_t lead = first % 4;
  const int64_t total = round_up(lead + count, 4);
  for (int64_t done = 0; done < total; done += block_capacity) {
    WEFT_FOR_ACTIVE_ISA(unit_draws<float>)
    (stream, first - lead + done, std::min(block_capacity, total - done), significand_bits(float32),
     space + done);
  }
  return space + lead;
}

void run(const kernel::Uniform& op, Views /*in*/, Views out) {
  visit_dtype(out[0].dtype, [&]<class Stored>() {
    if constexpr (!std::is_integral_v<Stored>) {
      using T = std::conditional_t<std::is_same_v<Stored, double>, double, float>;
      const auto rounded = [](auto value) { return convert<T>(convert<Stored>(value)); };
      const T low = rounded(op.low);
      const T high = rounded(op.high);
      fill_by_blocks<T>(out[0], [&](int64_t first, int64_t count, T* values) {
        WEFT_FOR_ACTIVE_ISA(unit_draws<T>)
        (op.stream, first, count, significand_bits(dtype_of<Stored>), values);
        // Rounding can reach `high`, which the interval leaves out.
        std::transform(values, values + count, values, [=](T unit) {
          const T value = rounded(low + unit * (high - low));
          return value < high ? value : low;
        });
      });
    }
  });
}

void run(const kernel::Normal& op, Views /*in*/, Views out) {
  visit_float_dtype(out[0].dtype, [&]<class T>() {
    fill_by_blocks<T>(out[0], [&](int64_t first, int64_t count, T* values) {
      const auto draw = WEFT_FOR_ACTIVE_ISA(unit_draws<T>);
      const auto transform = WEFT_FOR_ACTIVE_ISA(box_muller<T>);
      draw(op.stream, first, count, significand_bits(dtype_of<T>), values);
      transform(values, count, static_cast<T>(op.mean), static_cast<T>(op.stddev));
    });
  });
}

void run(const kernel::RandomIntegers& op, Views /*in*/, Views out) {
  const auto low = static_cast<uint64_t>(op.low);
  const uint64_t range = static_cast<uint64_t>(op.high) - low;
  fill_by_blocks<int64_t>(out[0], [&](int64_t first, int64_t count, int64_t* values) {
    uint32_t words[2 * block_capacity];
    WEFT_FOR_ACTIVE_ISA(stream_words)(op.stream, 2 * first, 2 * count, words);
    for (int64_t i = 0; i < count; ++i) {
      values[i] = static_cast<int64_t>(low + below(range, words + 2 * i));
    }
  });
}

void run(const kernel::Permutation& op, Views /*in*/, Views out) {
  // Fisher and Yates's shuffle: each new index swaps with one of those so far, or stays.
  auto* const order = out[0].as<int64_t>();
  const int64_t count = out[0].numel();
  uint32_t words[2 * block_capacity];
  for (int64_t i = 0; i < count; ++i) {
    if (i % block_capacity == 0) {
      const int64_t needed = round_up(2 * std::min(block_capacity, count - i), 4);
      WEFT_FOR_ACTIVE_ISA(stream_words)(op.stream, 2 * i, needed, words);
    }
    order[i] = i;
    std::swap(order[i], order[below(i + 1, words + 2 * (i % block_capacity))]);
  }
}

void run(const kernel::Categorical& /*op*/, Views in, Views out) {
  const StagedInput weights(in[0], contiguous_layout(in[0].shape, float64));
  const StagedInput draws(in[1], contiguous_layout(in[1].shape, float64));
  const int64_t choices = in[0].shape.back();
  const int64_t samples = out[0].shape.back();
  constexpr int64_t search_cycles = 64;

  const auto choose_in_row = [&](int64_t row, double* sums) {
    const double* const weight = weights.data<double>() + row * choices;
    const double total = std::partial_sum(weight, weight + choices, sums)[-1];
    // The last choice that has any weight takes a draw that rounds up to the total.
    double* const last = std::lower_bound(sums, sums + choices, total);
    parallel_for(samples, grain_for(search_cycles), [&](int64_t begin, int64_t end) {
      for (int64_t i = row * samples + begin; i < row * samples + end; ++i) {
        out[0].as<int64_t>()[i] =
            std::upper_bound(sums, last, draws.data<double>()[i] * total) - sums;
      }
    });
  };
  const int64_t grain = grain_for(4 * choices + search_cycles * samples);
  parallel_for(out[0].numel() / samples, grain, [&](int64_t begin, int64_t end) {
    const Scratch<double> sums(choices);
    for (int64_t row = begin; row < end; ++row) choose_in_row(row, sums.data());
  });
}

}  // namespace weft::cpu
#endif
