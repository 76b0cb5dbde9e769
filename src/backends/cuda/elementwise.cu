// One kernel has all of the formulas of an arity, and chooses once for each batch. That costs a
// thread a few instructions, and keeps the plug-in to 18 kernels where it would have over a
// thousand.

#include "backends/cuda/device/functions.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/map.h"
#include "core/dtype.h"
#include "dispatch/formula.h"

namespace weft::cuda {
namespace arithmetic {
namespace {

template <Formula Row>
struct Function;

#define WEFT_ROW(name, arity, domain, formula, ...)                                               \
  template <>                                                                                     \
  struct Function<Formula::name> {                                                                \
    template <class N>                                                                            \
    static __device__ N of(N a, [[maybe_unused]] N b, [[maybe_unused]] N c, [[maybe_unused]] N p, \
                           [[maybe_unused]] N q) {                                                \
      return formula;                                                                             \
    }                                                                                             \
  };
WEFT_ELEMENTWISE_TABLE(WEFT_ROW)
#undef WEFT_ROW

template <class T, int Arity>
struct Evaluate {
  using Inputs = std::array<Batch<T>, Arity>;

  __device__ __forceinline__ Batch<T> operator()(const Inputs& inputs) const {
    Batch<T> results{};
    switch (formula) {
#define WEFT_ROW(name, arity, domain, ...)                                                      \
  case Formula::name:                                                                           \
    if constexpr (arity == Arity && computes_in(Domain::domain, std::is_floating_point_v<T>)) { \
      results = for_each<Formula::name>(inputs);                                                \
    }                                                                                           \
    break;
      WEFT_ELEMENTWISE_TABLE(WEFT_ROW)  // NOLINT(bugprone-branch-clone): other arities' are empty.
#undef WEFT_ROW
    }
    return results;
  }

  template <Formula Row>
  __device__ Batch<T> for_each(const Inputs& inputs) const {
    Batch<T> results{};
#pragma unroll
    for (size_t i = 0; i < results.size(); ++i) {
      // An operand that the row lacks repeats another.
      results[i] = Function<Row>::template of<Number<T>>(inputs[0][i], inputs[Arity / 2][i],
                                                         inputs[Arity - 1][i], p, q)
                       .raw;
    }
    return results;
  }

  Formula formula;
  T p;
  T q;
};

}  // namespace
}  // namespace arithmetic

void run(Gpu& gpu, const kernel::Elementwise& op, Views in, Views out) {
  visit_compute_dtype(op.compute, [&]<class T>() {
    const auto evaluate = [&](const auto&... inputs) {
      constexpr int arity = sizeof...(inputs);
      map<T, arity>(gpu, {&out[0], &inputs...},
                    arithmetic::Evaluate<T, arity>{op.formula, convert<T>(op.p), convert<T>(op.q)});
    };
    switch (in.size()) {
      case 1: return evaluate(in[0]);
      case 2: return evaluate(in[0], in[1]);
      default: return evaluate(in[0], in[1], in[2]);
    }
  });
}

}  // namespace weft::cuda
