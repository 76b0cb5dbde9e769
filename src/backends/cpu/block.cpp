// Moving elements depends only on their size, and converting them only on their dtypes. Kept
// apart, the two make 4 + 100 loops instead of 400.

#include "backends/cpu/block.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/simd/isa.h"
#include "core/convert.h"
#include "core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/block.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Writes `count` elements, at least a vector's worth. The last vector overlaps the one before.
template <class T, class Tag>
HWY_INLINE void write_row(Tag tag, T* to, int64_t count, const auto& vector_at) {
  constexpr auto width = static_cast<int64_t>(hn::MaxLanes(Tag()));
  for (int64_t i = 0; i + width < count; i += width) hn::StoreU(vector_at(i), tag, to + i);
  hn::StoreU(vector_at(count - width), tag, to + count - width);
}

/// Copies rows, or with a column step of 0 fills them, in the widest vectors that fit.
template <class T, class Tag = hn::ScalableTag<T>>
HWY_INLINE void move_rows(const Block& from, const Block& to, int64_t rows, int64_t columns) {
  if constexpr (constexpr auto width = static_cast<int64_t>(hn::MaxLanes(Tag())); width > 1) {
    if (columns < width) return move_rows<T, hn::Half<Tag>>(from, to, rows, columns);
  }
  const auto* source = reinterpret_cast<const T*>(from.data);
  auto* const target = reinterpret_cast<T*>(to.data);
  const auto [from_step, to_step] = std::pair(from.row_step, to.row_step);
  if (from.column_step == 0) {
    for (int64_t r = 0; r < rows; ++r) {
      const auto value = hn::Set(Tag(), source[r * from_step]);
      write_row(Tag(), target + r * to_step, columns, [=](int64_t /*i*/) { return value; });
    }
  } else {
    for (int64_t r = 0; r < rows; ++r) {
      write_row(Tag(), target + r * to_step, columns,
                [=](int64_t i) { return hn::LoadU(Tag(), source + r * from_step + i); });
    }
  }
}

template <class T>
void move_row(const T* HWY_RESTRICT from, int64_t from_step, T* HWY_RESTRICT to, int64_t to_step,
              int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
}

template <class T>
HWY_FLATTEN void move_block(const Block& from, const Block& to, int64_t rows, int64_t columns) {
  const auto* const source = reinterpret_cast<const T*>(from.data);
  auto* const target = reinterpret_cast<T*>(to.data);
  if (from.row_step == 1 && from.column_step > 1 && to.column_step == 1) {
    transpose(source, from.column_step, columns, rows, target, to.row_step);
  } else if (from.column_step == 1 && to.row_step == 1 && to.column_step > 1) {
    transpose(source, from.row_step, rows, columns, target, to.column_step);
  } else if (from.column_step == 1 && to.column_step == 1 && columns * sizeof(T) >= 1024) {
    for (int64_t r = 0; r < rows; ++r) {
      std::memcpy(target + r * to.row_step, source + r * from.row_step, columns * sizeof(T));
    }
  } else if (to.column_step == 1 && (from.column_step == 0 || from.column_step == 1)) {
    move_rows<T>(from, to, rows, columns);
  } else if (columns < 8 && rows > columns) {
    for (int64_t c = 0; c < columns; ++c) {
      move_row(source + c * from.column_step, from.row_step, target + c * to.column_step,
               to.row_step, rows);
    }
  } else {
    for (int64_t r = 0; r < rows; ++r) {
      move_row(source + r * from.row_step, from.column_step, target + r * to.row_step,
               to.column_step, columns);
    }
  }
}

template <class To, class From>
void convert_run(const std::byte* from, std::byte* to, int64_t count) {
  // The compiler vectorises this loop, but not if it loads or stores structs.
  // A bool is read as a byte, since borrowed memory may hold any value for true.
  constexpr bool from_bool = std::is_same_v<From, bool>;
  using Plain = std::conditional_t<from_bool, uint8_t, From>;
  using FromBits = std::conditional_t<std::is_class_v<From>, uint16_t, Plain>;
  using ToBits = std::conditional_t<std::is_class_v<To>, uint16_t, To>;
  const auto* HWY_RESTRICT source = reinterpret_cast<const FromBits*>(from);
  auto* HWY_RESTRICT target = reinterpret_cast<ToBits*>(to);
  for (int64_t i = 0; i < count; ++i) {
    const auto value = std::bit_cast<Plain>(source[i]);
    target[i] =
        std::bit_cast<ToBits>(from_bool ? convert<To>(convert<bool>(value)) : convert<To>(value));
  }
}

template <class From>
void convert_from(const Block& from, const Block& to, int64_t count) {
  visit_dtype(to.dtype, []<class To>() { return &convert_run<To, From>; })(from.data, to.data,
                                                                           count);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

void move(const Block& from, const Block& to, int64_t rows, int64_t columns) {
  visit_element_size(
      from.dtype, [&]<class T>() { WEFT_FOR_ACTIVE_ISA(move_block<T>)(from, to, rows, columns); });
}

void convert_dense(const Block& from, const Block& to, int64_t count) {
  visit_dtype(from.dtype,
              [&]<class From>() { WEFT_FOR_ACTIVE_ISA(convert_from<From>)(from, to, count); });
}

/// For at most `block_capacity` elements.
void convert_small(const Block& from, const Block& to, int64_t rows, int64_t columns) {
  alignas(64) std::byte gathered[block_capacity * sizeof(double)];
  alignas(64) std::byte converted[block_capacity * sizeof(double)];
  const bool gathers = !from.is_dense(rows, columns);
  const bool scatters = !to.is_dense(rows, columns);
  const Block source = gathers ? Block::dense(gathered, from.dtype, columns) : from;
  const Block target = scatters ? Block::dense(converted, to.dtype, columns) : to;
  if (gathers) move(from, source, rows, columns);
  convert_dense(source, target, rows * columns);
  if (scatters) move(target, to, rows, columns);
}

}  // namespace

void copy_block(const Block& from, const Block& to, int64_t rows, int64_t columns) {
  if (from.dtype == to.dtype) {
    if (from.data != to.data) move(from, to, rows, columns);
    return;
  }
  const int64_t width = std::min(columns, block_capacity);
  const int64_t height = block_capacity / width;
  for (int64_t r = 0; r < rows; r += height) {
    for (int64_t c = 0; c < columns; c += width) {
      convert_small(from.from(r, c), to.from(r, c), std::min(height, rows - r),
                    std::min(width, columns - c));
    }
  }
}

}  // namespace weft::cpu
#endif
