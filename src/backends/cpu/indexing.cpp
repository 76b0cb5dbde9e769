// Kernels that turn values into positions, and positions into values.

#include <algorithm>
#include <array>
#include <numeric>

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "core/arithmetic.h"
#include "core/convert.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

constexpr int64_t mask_chunk = 2048;

/// Writes the coordinates of the true flags from `begin` to `end`, which are within one chunk.
void write_coordinates(const uint8_t* flags, int64_t begin, int64_t end, const Shape& shape,
                       int64_t* row) {
  // Every position is stored and only the true ones are kept, since a branch would be mispredicted.
  std::array<int64_t, mask_chunk> positions;
  int64_t found = 0;
  for (int64_t i = begin; i < end; ++i) {
    positions[found] = i;
    found += flags[i] != 0 ? 1 : 0;
  }
  const int rank = shape.size();
  for (int64_t i = 0; i < found; ++i, row += rank) {
    int64_t rest = positions[i];
    for (int d = rank - 1; d > 0; --d) {
      const int64_t size = shape[d];
      row[d] = rest % size;
      rest /= size;
    }
    row[0] = rest;
  }
}

}  // namespace

void run(const kernel::Nonzero& /*op*/, Views in, Views out) {
  const Shape& shape = in[0].shape;
  const StagedInput mask(in[0], contiguous_layout(shape, bool_));
  const auto* const flags = mask.data<uint8_t>();
  const int64_t count = in[0].numel();
  const int64_t chunks = ceil_div(count, mask_chunk);
  const auto start_of = [&](int64_t chunk) { return std::min(chunk * mask_chunk, count); };

  const Scratch<int64_t> first_row(chunks);
  parallel_for(chunks, grain_for(mask_chunk / 8), [&](int64_t begin, int64_t end) {
    for (int64_t c = begin; c < end; ++c) {
      first_row[c] = std::count_if(flags + start_of(c), flags + start_of(c + 1),
                                   [](uint8_t flag) { return flag != 0; });
    }
  });
  std::exclusive_scan(first_row.data(), first_row.data() + chunks, first_row.data(), int64_t{0});
  parallel_for(chunks, grain_for(2 * mask_chunk), [&](int64_t begin, int64_t end) {
    for (int64_t c = begin; c < end; ++c) {
      write_coordinates(flags, start_of(c), start_of(c + 1), shape,
                        out[0].as<int64_t>() + first_row[c] * shape.size());
    }
  });
}

void run(const kernel::OneHot& /*op*/, Views in, Views out) {
  const int64_t classes = out[0].shape.back();
  const int64_t count = in[0].numel();
  const StagedInput labels(in[0], contiguous_layout(in[0].shape, int64));
  fill(out[0], 0);
  visit_dtype(out[0].dtype, [&]<class T>() {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t label = labels.data<int64_t>()[i];
      if (label < 0 || label >= classes) {
        fail<IndexError>("one_hot: label {} at position {} is out of range for size {}", label, i,
                         classes);
      }
      out[0].as<T>()[i * classes + label] = convert<T>(1);
    }
  });
}

}  // namespace weft::cpu
