// Convolution, pooling and interpolation. A 1-d op takes each size as an integer or as `(n,)`.

#include <nanobind/stl/variant.h>

#include "bindings.h"
#include "weft/ops/convolution.h"
#include "weft/ops/interpolate.h"
#include "weft/ops/pooling.h"

namespace weft::python {
namespace {

using In = const Tensor&;
using Sizes = const Shape&;

int64_t only(const char* op, Sizes sizes) {
  if (sizes.size() != 1) {
    throw ShapeError(std::string(op) + ": got the sizes " + to_string(sizes) + "; give one");
  }
  return sizes[0];
}

int64_t padding_named(const char* op, const std::string& name) {
  return choose<int64_t>(op, name, {{"same", Padding::same}, {"valid", Padding::valid}});
}

/// Binds `op` once with a size for its padding, and once with a name.
template <class Size, class Given>
void bind_convolution(nb::module_& m, const char* name,
                      Tensor (*op)(In, In, Maybe, Given, Given, Given, int64_t)) {
  def(m, name, op, "input"_a, "weight"_a, "bias"_a = nb::none(), "stride"_a = 1, "padding"_a = 0,
      "dilation"_a = 1, "groups"_a = 1);
  const auto by_name = [name, op](In x, In weight, Maybe bias, Given stride,
                                  const std::string& padding, Given dilation, int64_t groups) {
    return op(x, weight, bias, stride, Size(padding_named(name, padding)), dilation, groups);
  };
  def(m, name, by_name, "input"_a, "weight"_a, "bias"_a = nb::none(), "stride"_a = 1,
      "padding"_a = "valid", "dilation"_a = 1, "groups"_a = 1);
}

void bind_convolutions(nb::module_& m) {
  const auto along_signals = [](In x, In weight, Maybe bias, Sizes stride, Sizes padding,
                                Sizes dilation, int64_t groups) {
    const char* const op = "conv1d";
    return conv1d(x, weight, or_absent(bias),
                  {.stride = only(op, stride),
                   .padding = only(op, padding),
                   .dilation = only(op, dilation),
                   .groups = groups});
  };
  bind_convolution<Shape>(m, "conv1d", +along_signals);
  const auto over_images = [](In x, In weight, Maybe bias, Size2d stride, Size2d padding,
                              Size2d dilation, int64_t groups) {
    return conv2d(x, weight, or_absent(bias),
                  {.stride = stride, .padding = padding, .dilation = dilation, .groups = groups});
  };
  bind_convolution<Size2d>(m, "conv2d", +over_images);

  const auto transposed = [&](const char* name, auto op) {
    def(m, name, op, "input"_a, "weight"_a, "bias"_a = nb::none(), "stride"_a = 1, "padding"_a = 0,
        "output_padding"_a = 0, "groups"_a = 1, "dilation"_a = 1);
  };
  transposed("conv_transpose1d", [](In x, In weight, Maybe bias, Sizes stride, Sizes padding,
                                    Sizes output_padding, int64_t groups, Sizes dilation) {
    const char* const op = "conv_transpose1d";
    return conv_transpose1d(x, weight, or_absent(bias),
                            {.stride = only(op, stride),
                             .padding = only(op, padding),
                             .output_padding = only(op, output_padding),
                             .groups = groups,
                             .dilation = only(op, dilation)});
  });
  transposed("conv_transpose2d", [](In x, In weight, Maybe bias, Size2d stride, Size2d padding,
                                    Size2d output_padding, int64_t groups, Size2d dilation) {
    return conv_transpose2d(x, weight, or_absent(bias),
                            {.stride = stride,
                             .padding = padding,
                             .output_padding = output_padding,
                             .groups = groups,
                             .dilation = dilation});
  });
}

void bind_pools(nb::module_& m) {
  const auto max_pool = [&](const char* name, auto op) {
    def(m, name, op, "input"_a, "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0,
        "dilation"_a = 1, "ceil_mode"_a = false);
  };
  max_pool("max_pool1d", [](In x, Sizes size, const std::optional<Shape>& stride, Sizes padding,
                            Sizes dilation, bool ceil_mode) {
    const char* const op = "max_pool1d";
    return max_pool1d(x, only(op, size),
                      {.stride = only(op, stride.value_or(size)),
                       .padding = only(op, padding),
                       .dilation = only(op, dilation),
                       .ceil_mode = ceil_mode});
  });
  max_pool("max_pool2d", [](In x, Size2d size, std::optional<Size2d> stride, Size2d padding,
                            Size2d dilation, bool ceil_mode) {
    return max_pool2d(x, size,
                      {.stride = stride.value_or(size),
                       .padding = padding,
                       .dilation = dilation,
                       .ceil_mode = ceil_mode});
  });

  const auto avg_pool = [&](const char* name, auto op, const auto&... more) {
    def(m, name, op, "input"_a, "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0,
        "ceil_mode"_a = false, "count_include_pad"_a = true, more...);
  };
  avg_pool("avg_pool1d", [](In x, Sizes size, const std::optional<Shape>& stride, Sizes padding,
                            bool ceil_mode, bool count_include_pad) {
    const char* const op = "avg_pool1d";
    return avg_pool1d(x, only(op, size),
                      {.stride = only(op, stride.value_or(size)),
                       .padding = only(op, padding),
                       .ceil_mode = ceil_mode,
                       .count_include_pad = count_include_pad});
  });
  const auto averaged = [](In x, Size2d size, std::optional<Size2d> stride, Size2d padding,
                           bool ceil_mode, bool count_include_pad, std::optional<int64_t> divisor) {
    return avg_pool2d(x, size,
                      {.stride = stride.value_or(size),
                       .padding = padding,
                       .ceil_mode = ceil_mode,
                       .count_include_pad = count_include_pad,
                       .divisor_override = divisor});
  };
  avg_pool("avg_pool2d", averaged, "divisor_override"_a = nb::none());

  for (const auto& row :
       Table<Tensor(Tensor, int64_t)>{{"adaptive_avg_pool1d", adaptive_avg_pool1d},
                                      {"adaptive_max_pool1d", adaptive_max_pool1d}}) {
    const auto pooled = [row](In x, Sizes size) { return row.op(x, only(row.name, size)); };
    def(m, row.name, pooled, "input"_a, "output_size"_a);
  }
  def(m, "adaptive_avg_pool2d", &adaptive_avg_pool2d, "input"_a, "output_size"_a);
  def(m, "adaptive_max_pool2d", &adaptive_max_pool2d, "input"_a, "output_size"_a);
}

using Factors = std::optional<std::variant<double, std::vector<double>>>;

detail::ScaleFactors scale_factors(const Factors& given) {
  if (!given) return {};
  if (const auto* const all = std::get_if<double>(&*given)) return *all;
  const auto& each = std::get<std::vector<double>>(*given);
  if (each.size() == 1) return each[0];
  if (each.size() == 2) return {each[0], each[1]};
  throw ShapeError("interpolate: got " + std::to_string(each.size()) + " factors; give one or two");
}

Tensor resized(In x, const std::optional<Shape>& size, const Factors& factors,
               const std::string& mode, std::optional<bool> align_corners) {
  return interpolate(
      x, {.size = size.value_or(Shape()),
          .scale_factor = scale_factors(factors),
          .mode = choose<InterpolateMode>("interpolate", mode,
                                          {{"nearest", InterpolateMode::nearest},
                                           {"nearest-exact", InterpolateMode::nearest_exact},
                                           {"linear", InterpolateMode::linear},
                                           {"bilinear", InterpolateMode::bilinear}}),
          .align_corners = align_corners.value_or(false)});
}

}  // namespace

void bind_windows(nb::module_& m) {
  bind_convolutions(m);
  bind_pools(m);
  def(m, "interpolate", &resized, "input"_a, "size"_a = nb::none(), "scale_factor"_a = nb::none(),
      "mode"_a = "nearest", "align_corners"_a = nb::none());
}

}  // namespace weft::python
