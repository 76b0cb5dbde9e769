// Convolution and its two gradients: small and depthwise ones on Weft's own kernels, others through
// cuDNN where it has a plan, and the rest through matmul.

#include "backends/cuda/conv/convolution.h"

#include "backends/cuda/axes.h"
#include "backends/cuda/conv/cudnn_plan.h"
#include "backends/cuda/copy.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/matmul/multiply.h"
#include "backends/cuda/plan_cache.h"
#include "backends/cuda/switches.h"
#include "core/dtype.h"
#include "dispatch/formula.h"
#include "weft/core/cuda.h"

namespace weft::cuda {
namespace {

class Cudnn {
 public:
  explicit Cudnn(const Gpu& gpu) : handle_(cudnn::create_handle(gpu.stream())) {}

  /// Returns false, with nothing written, if it has no plan.
  [[nodiscard]] bool run(Gpu& gpu, const Convolution& convolution) {
    const cudnn::Liberties liberties{.tf32 = is_tf32_allowed() && !convolution.is_depthwise(),
                                     .unordered = !are_deterministic_algorithms_enabled()};
    std::optional<cudnn::Plan>& plan = plans_.find(key_of(convolution, liberties), [&] {
      return cudnn::find_plan(handle_, convolution, liberties);
    });
    if (!plan) return false;
    const Scratch<std::byte> workspace(gpu, plan->workspace_bytes);
    if (!cudnn::execute(handle_, *plan, convolution, workspace.data())) plan.reset();
    return plan.has_value();
  }

 private:
  using Key = std::array<int64_t, 18>;

  static Key key_of(const Convolution& convolution, cudnn::Liberties liberties) {
    const auto& [size, stride, padding, dilation] = convolution.window;
    const Shape& x = convolution.x.shape;
    return {x[0],
            x[1],
            x[2],
            x[3],
            convolution.weight.shape[0],
            convolution.groups,
            size.height,
            size.width,
            stride.height,
            stride.width,
            padding.height,
            padding.width,
            dilation.height,
            dilation.width,
            static_cast<int64_t>(convolution.unknown),
            static_cast<int64_t>(convolution.x.dtype),
            liberties.tf32,
            liberties.unordered};
  }

  cudnnHandle_t handle_;
  PlanCache<Key, std::optional<cudnn::Plan>> plans_;
};

/// A view as `Convolution` wants it. The two that are known are read in.
class Image : public StagedOutput {
 public:
  Image(Gpu& gpu, const View& view, bool is_known)
      : StagedOutput(gpu, view, channels_last_layout(view.shape, view.dtype), widest_alignment) {
    if (is_known) read_first();
  }
};

void solve_with_a_library(Gpu& gpu, const Convolution& given) {
  const Image x(gpu, given.x, given.unknown != Unknown::x);
  const Image weight(gpu, given.weight, given.unknown != Unknown::weight);
  const Image y(gpu, given.y, given.unknown != Unknown::y);
  const Convolution staged{given, given.unknown, x.view(), weight.view(), y.view()};
  if (!is_cudnn_wanted() || !state_of<Cudnn>(gpu).run(gpu, staged))
    convolve_with_matmul(gpu, staged);
  copy(gpu, staged.result(), given.result());
}

void add_bias(Gpu& gpu, const View& bias, const View& y) {
  const View channels = restrided(bias, {bias.shape[0], 1, 1}, {bias.strides[0], 0, 0});
  const std::array inputs{&y, &channels};
  const std::array outputs{&y};
  run(gpu, kernel::Elementwise{Formula::add, compute_dtype(y.dtype), 0, 0}, {inputs}, {outputs});
}

void solve(Gpu& gpu, const Convolution& convolution, const View* bias = nullptr) {
  if (convolution.x.numel() == 0 || convolution.y.numel() == 0) {
    fill(gpu, convolution.result(), 0);
  } else if (suits_depthwise(convolution)) {
    return convolve_depthwise(gpu, convolution, bias);
  } else if (suits_gathering(convolution)) {
    return convolve_by_gathering(gpu, convolution, bias);
  } else {
    solve_with_a_library(gpu, convolution);
  }
  if (bias != nullptr) add_bias(gpu, *bias, convolution.y);
}

}  // namespace

bool Convolution::is_within(int64_t limit) const {
  if (reach() > limit) return false;
  Layout padded = x;
  padded.shape[2] += 2 * window.padding.height;
  padded.shape[3] += 2 * window.padding.width;
  return cuda::is_within(padded, limit) && cuda::is_within(weight, limit) &&
         cuda::is_within(y, limit);
}

void run(Gpu& gpu, const kernel::Conv2d& op, Views in, Views out) {
  solve(gpu, {op, Unknown::y, in[0], in[1], out[0]}, in.optional(2));
}

void run(Gpu& gpu, const kernel::Conv2dInputGradient& op, Views in, Views out) {
  solve(gpu, {op, Unknown::x, out[0], in[1], in[0]});
}

void run(Gpu& gpu, const kernel::Conv2dWeightGradient& op, Views in, Views out) {
  solve(gpu, {op, Unknown::weight, in[1], out[0], in[0]});
}

}  // namespace weft::cuda
