#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "harness/arrangement.h"
#include "harness/input.h"
#include "weft/weft.h"

// The table of ops. docs/testing.md explains a row, and the checks that its samples go through.

/// Opens the rows of one family, whose fixture is fixtures/<family>.txt.
#define WEFT_ROWS(family)                                           \
  static void family##_rows(Family& rows);                          \
  const Registration family##_registration(#family, family##_rows); \
  static void family##_rows(Family& rows)

/// A row for `op`: a PyTorch expression and a C++ one, both of the inputs `a`, `b`, `c` and `d`.
#define ROW(op, torch, ...) \
  rows.add({#op, torch, #__VA_ARGS__}, [](WEFT_ARGUMENTS) -> Outputs { return __VA_ARGS__; })

/// The same for two statements that write to `x`, which starts as a copy of `a` and is the result.
#define WRITE(op, torch, ...)                                                   \
  rows.add({#op, "x = a.clone(); " + std::string(torch) + "; x", #__VA_ARGS__}, \
           [](WEFT_ARGUMENTS) -> Outputs {                                      \
             const Tensor x = a.writable_copy();                                \
             __VA_ARGS__;                                                       \
             return x;                                                          \
           })

#define WEFT_ARGUMENTS                                                    \
  [[maybe_unused]] const Argument &a, [[maybe_unused]] const Argument &b, \
      [[maybe_unused]] const Argument &c, [[maybe_unused]] const Argument &d

namespace weft::test {

/// An input as a row sees it. It converts to a tensor, which the harness may make a temporary that
/// nothing else owns. Reach its members with `->`.
struct Argument {
  operator Tensor() const;
  operator Operand() const;
  const Tensor* operator->() const { return &held; }
  Tensor operator[](const Index& index) const;
  Tensor operator[](std::initializer_list<Index> indices) const;

  /// Laid out like this input, and tracked like it, but not a leaf.
  [[nodiscard]] Tensor writable_copy() const;

  Tensor held;
  Arrangement arrangement = Arrangement::contiguous;
  bool dying = false;
};

/// What a row returns: a tensor, or several in braces.
struct Outputs {
  Outputs(Tensor one);
  Outputs(std::initializer_list<Tensor> several);
  Outputs(std::vector<Tensor> several);

  std::vector<Tensor> tensors;
};

using DTypes = std::initializer_list<DType>;
inline constexpr DTypes wide_floats = {float32, float64};
inline constexpr DTypes floats = {float16, bfloat16, float32, float64};
inline constexpr DTypes integers = {uint8, int8, int16, int32, int64};
inline constexpr DTypes every_dtype = {bool_, uint8,   int8,     int16,   int32,
                                       int64, float16, bfloat16, float32, float64};

struct Sample {
  std::string text;
  DType dtype;  ///< Of the inputs that name none.
  std::vector<Input> inputs;

  /// Whether it is cheap enough for the checks that run it dozens of times.
  [[nodiscard]] bool is_small() const;
};

struct Row {
  using Call = Outputs (*)(const Argument&, const Argument&, const Argument&, const Argument&);

  struct Text {
    std::string op;
    std::string torch;
    std::string cpp;
  };

  enum Trait : uint8_t {
    /// Each result depends on one element of each input, and so keeps its bits in any position.
    elementwise = 1,
    /// Its values are not PyTorch's; its shapes and dtypes are.
    random = 2,
    /// It cannot run on meta tensors, and must say so.
    reads_values = 4,
    /// Too slow to repeat in every layout; PyTorch, threads and the plug-in still check it.
    heavy = 8,
    /// Its layers compound a GPU's differences in rounding.
    whole_model = 16,
  };

  /// Adds samples, separated by semicolons, in each of `dtypes`. `parse_inputs` gives the notation.
  Row& on(DTypes dtypes, std::string_view list);
  /// The same in float32.
  Row& on(std::string_view list = "");
  Row& is(Trait trait);
  /// Multiplies the tolerance, for results that are sums of many terms.
  Row& slack(double factor);

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }

  Text text;
  Call call;
  std::vector<Sample> samples{};
  unsigned traits = 0;
  double tolerance_factor = 1;
};

struct Family {
  Row& add(Row::Text text, Row::Call call);

  std::string name;
  std::deque<Row> rows{};
};

struct Registration {
  Registration(const char* family, void (*fill)(Family&));
};

/// Every family that is linked into the program.
[[nodiscard]] const std::vector<Family>& families();

}  // namespace weft::test
