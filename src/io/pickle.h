#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"

namespace weft::io {

/// What a Python pickle describes, as inert data: a call is written down, and never made. Values
/// refer to each other by number, and may form cycles.
struct Pickle {
  using Id = uint32_t;

  enum class Kind : uint8_t {
    other,     ///< None, a float, bytes, or an integer past 64 bits.
    integer,   ///< `number`. A bool is one too.
    text,      ///< `text`
    global,    ///< A class or a function. `items` are the texts of its module and its name.
    sequence,  ///< A tuple, a list or a set of `items`.
    dict,      ///< `items` are keys and values in turn.
    call,  ///< `items` are what would be called, its arguments, and any state to give the result.
    persistent,  ///< `items[0]` names something that is stored outside the pickle.
  };

  struct Value {
    Kind kind = Kind::other;
    int64_t number = 0;
    std::string_view text{};
    std::vector<Id> items{};
  };

  [[nodiscard]] const Value& operator[](Id id) const { return values[id]; }

  std::deque<Value> values;
  Id root = 0;
};

/// How many values a pickle may push, and a reader may visit.
inline constexpr size_t max_pickle_values = 16'000'000;

/// Takes protocols 2 to 5, and refuses `file` otherwise. The result's texts point into `bytes`.
[[nodiscard]] Pickle read_pickle(std::string_view bytes, const InputFile& file);

}  // namespace weft::io
