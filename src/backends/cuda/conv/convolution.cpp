// Convolution and its two gradients: through cuDNN where it has a plan, and else through matmul.

#include "backends/cuda/conv/convolution.h"

#include <cstdlib>

#include "backends/cuda/conv/cudnn_plan.h"
#include "backends/cuda/copy.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/matmul/multiply.h"
#include "backends/cuda/plan_cache.h"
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
    const cudnn::Liberties liberties{.tf32 = is_tf32_allowed() && !convolution.forbids_tf32(),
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

bool is_cudnn_wanted() {
  static const bool wanted = [] {
    const char* const refusal = secure_getenv("WEFT_NO_CUDNN");
    return refusal == nullptr || std::string_view(refusal) != "1";
  }();
  return wanted;
}

/// A view as `Convolution` wants it. The two that are known are read in.
class Image : public StagedOutput {
 public:
  Image(Gpu& gpu, const View& view, bool is_known)
      : StagedOutput(gpu, view, channels_last_layout(view.shape, view.dtype), widest_alignment) {
    if (is_known) read_first();
  }
};

void solve(Gpu& gpu, const Convolution& given) {
  if (given.x.numel() == 0 || given.y.numel() == 0) return fill(gpu, given.result(), 0);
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

}  // namespace

void run(Gpu& gpu, const kernel::Conv2d& op, Views in, Views out) {
  solve(gpu, {op, Unknown::y, in[0], in[1], out[0]});
  if (const View* const bias = in.optional(2)) add_bias(gpu, *bias, out[0]);
}

void run(Gpu& gpu, const kernel::Conv2dInputGradient& op, Views in, Views out) {
  solve(gpu, {op, Unknown::x, out[0], in[1], in[0]});
}

void run(Gpu& gpu, const kernel::Conv2dWeightGradient& op, Views in, Views out) {
  solve(gpu, {op, Unknown::weight, in[1], out[0], in[0]});
}

}  // namespace weft::cuda
