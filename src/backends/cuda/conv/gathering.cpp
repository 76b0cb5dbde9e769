// Convolution and its gradients as products that gather their windows where they lie.

#include "backends/cuda/conv/convolution.h"
#include "backends/cuda/matmul/gathered.h"
#include "backends/cuda/matmul/gathered_cut.h"

namespace weft::cuda {
namespace {

/// The columns, rows and entries of a batch of images, or the same of a bank of filters.
Moves over(const View& view, int third) {
  return {{{view.strides[3]}, {view.strides[2]}, {view.strides[third]}}};
}

Sizes pixels_of(const View& images) { return {images.shape[3], images.shape[2], images.shape[0]}; }

/// Moves through images that go `step` pixels at a time, and then along dimension `third`.
Moves sliding(const View& images, Size2d step, int third) {
  return {{{step.width * images.strides[3], 0, step.width},
           {step.height * images.strides[2], step.height, 0},
           {images.strides[third]}}};
}

GatheredFactor windows_over(const View& images, Size2d corner, const Moves& by_line,
                            const Moves& by_term) {
  const Move start{corner.height * images.strides[2] + corner.width * images.strides[3],
                   corner.height, corner.width};
  return {images.data, by_line, by_term, start, {images.shape[2], images.shape[3]}};
}

/// Puts the columns, rows and channels of a window in the order that `images` has them in.
template <class T>
std::array<T, 3> as_in(const View& images, const std::array<T, 3>& window) {
  if (images.strides[1] >= images.strides[3]) return window;
  return {window[2], window[0], window[1]};
}

class Products {
 public:
  explicit Products(const Convolution& convolution)
      : x_(convolution.x),
        weight_(convolution.weight),
        y_(convolution.y),
        window_(convolution.window),
        groups_(convolution.groups),
        channels_(weight_.shape[1]),
        filters_(weight_.shape[0] / groups_) {}

  [[nodiscard]] GatheredProduct for_y(const View* bias) const {
    const int64_t bias_step = bias != nullptr ? bias->strides[0] : 0;
    const GatheredSide pixels{
        pixels_of(y_), windows_over(x_, corner(), sliding(x_, window_.stride, 0), taps_in_x()),
        over(y_, 0)};
    const GatheredSide filters{
        {filters_, 1, 1},
        {weight_.data, {{{weight_.strides[0]}}}, as_in(x_, over(weight_, 1))},
        {{{y_.strides[1]}}},
        bias != nullptr ? bias->data : nullptr,
        bias_step};
    return {{pixels, filters},
            taps(),
            groups({x_step(), weight_step(), y_step(), filters_ * bias_step}),
            y_.dtype,
            y_.data};
  }

  [[nodiscard]] GatheredProduct for_weight() const {
    const GatheredSide windows{
        taps(), windows_over(x_, corner(), taps_in_x(), sliding(x_, window_.stride, 0)),
        as_in(x_, over(weight_, 1))};
    const GatheredSide filters{
        {filters_, 1, 1}, {y_.data, {{{y_.strides[1]}}}, over(y_, 0)}, {{{weight_.strides[0]}}}};
    return {{windows, filters},
            pixels_of(y_),
            groups({x_step(), y_step(), weight_step(), 0}),
            y_.dtype,
            weight_.data};
  }

  /// For the pixels of `x` that lie whole strides from `first`, which all meet the same taps.
  [[nodiscard]] GatheredProduct for_x(Size2d first) const {
    const auto& [size, stride, padding, dilation] = window_;
    const Size2d padded{first.height + padding.height, first.width + padding.width};
    const View x = every(stride, first, x_);
    const View weight =
        every(stride, {padded.height % stride.height, padded.width % stride.width}, weight_);
    const GatheredSide pixels{
        pixels_of(x),
        windows_over(y_, {padded.height / stride.height, padded.width / stride.width},
                     sliding(y_, 1, 0),
                     as_in(y_, sliding(y_, {-dilation.height, -dilation.width}, 1))),
        over(x, 0)};
    const GatheredSide channels{{channels_, 1, 1},
                                {weight.data, {{{weight.strides[1]}}}, as_in(y_, over(weight, 0))},
                                {{{x.strides[1]}}}};
    return {{pixels, channels},
            as_in(y_, Sizes{weight.shape[3], weight.shape[2], filters_}),
            groups({y_step(), weight_step(), x_step(), 0}),
            x.dtype,
            x.data};
  }

 private:
  static View every(Size2d step, Size2d first, View view) {
    view.data +=
        (first.height * view.strides[2] + first.width * view.strides[3]) * element_size(view.dtype);
    view.shape[2] = (view.shape[2] - first.height + step.height - 1) / step.height;
    view.shape[3] = (view.shape[3] - first.width + step.width - 1) / step.width;
    view.strides[2] *= step.height;
    view.strides[3] *= step.width;
    return view;
  }

  [[nodiscard]] Size2d corner() const { return {-window_.padding.height, -window_.padding.width}; }
  [[nodiscard]] Sizes taps() const {
    return as_in(x_, Sizes{window_.size.width, window_.size.height, channels_});
  }
  [[nodiscard]] Moves taps_in_x() const { return as_in(x_, sliding(x_, window_.dilation, 1)); }

  // From one group to the next.
  [[nodiscard]] int64_t x_step() const { return channels_ * x_.strides[1]; }
  [[nodiscard]] int64_t weight_step() const { return filters_ * weight_.strides[0]; }
  [[nodiscard]] int64_t y_step() const { return filters_ * y_.strides[1]; }
  [[nodiscard]] Axes<4> groups(const std::array<int64_t, 4>& steps) const {
    Axes<4> axes;
    axes.append({groups_, steps});
    return axes;
  }

  const View& x_;
  const View& weight_;
  const View& y_;
  kernel::Window window_;
  int64_t groups_;
  int64_t channels_;
  int64_t filters_;
};

double microseconds_for(const Convolution& convolution) {
  const auto estimate = [&](int64_t one_side, int64_t other_side, int64_t terms) {
    return GatheredCut::best(convolution.groups, one_side, other_side, terms).microseconds();
  };
  const Shape& weight = convolution.weight.shape;
  const int64_t filters = weight[0] / convolution.groups;
  const int64_t taps = weight[2] * weight[3];
  const int64_t pixels = convolution.y.numel() / weight[0];
  if (convolution.unknown == Unknown::y) return estimate(pixels, filters, taps * weight[1]);
  if (convolution.unknown == Unknown::weight) return estimate(taps * weight[1], filters, pixels);
  const int64_t launches = convolution.window.stride.height * convolution.window.stride.width;
  return static_cast<double>(launches) *
         estimate(ceil_div(convolution.x.numel() / convolution.x.shape[1], launches), weight[1],
                  ceil_div(taps, launches) * filters);
}

}  // namespace

bool suits_gathering(const Convolution& convolution) {
  const auto& [size, stride, padding, dilation] = convolution.window;
  const View& x = convolution.x;
  if (!can_gather(x.dtype, convolution.is_depthwise()) ||
      !convolution.is_within(most_gathered_elements) ||
      convolution.reach() >= most_gathered_pixels) {
    return false;
  }
  if (convolution.unknown == Unknown::x && stride.height * stride.width > 1) {
    // Each pixel of a stride takes a launch.
    if (stride.height * stride.width > 4 || dilation.height * dilation.width > 1) return false;
  }
  // The alternative is a call to cuDNN, with up to three copies and a bias around it.
  return microseconds_for(convolution) < 25;
}

void convolve_by_gathering(Gpu& gpu, const Convolution& convolution, const View* bias) {
  const Products products(convolution);
  if (convolution.unknown == Unknown::y) return multiply_gathered(gpu, products.for_y(bias));
  if (convolution.unknown == Unknown::weight) return multiply_gathered(gpu, products.for_weight());
  const Size2d stride = convolution.window.stride;
  for (int64_t row = 0; row < std::min(stride.height, convolution.x.shape[2]); ++row) {
    for (int64_t column = 0; column < std::min(stride.width, convolution.x.shape[3]); ++column) {
      multiply_gathered(gpu, products.for_x({row, column}));
    }
  }
}

}  // namespace weft::cuda
