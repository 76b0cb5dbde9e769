// Winograd's transforms along one axis, with a channel in each lane.
#if defined(WEFT_WINOGRAD_LINES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_WINOGRAD_LINES_H
#undef WEFT_WINOGRAD_LINES_H
#else
#define WEFT_WINOGRAD_LINES_H
#endif

#include <array>

#include "backends/cpu/simd/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

using V = Lanes<float>;
template <size_t Count>
using Line = std::array<V, Count>;

// Along each axis the points are 0, a, -a, b, -b and infinity. These two lose a third as much to
// rounding as the usual 1 and 2.
constexpr float a = 0.625F;
constexpr float b = 1.5F;
// Lagrange's denominators, which the kernels' transform takes.
constexpr auto at_0 = static_cast<float>(1.0 / (a * a * b * b));
constexpr auto at_a = static_cast<float>(0.5 / (a * a * (a * a - b * b)));
constexpr auto at_b = static_cast<float>(0.5 / (b * b * (b * b - a * a)));

HWY_INLINE Line<6> patch_to_points(const Line<6>& x) {
  const V even_a = fma(x[2], -b * b, x[4]);
  const V odd_a = fma(x[1], -b * b, x[3]);
  const V even_b = fma(x[2], -a * a, x[4]);
  const V odd_b = fma(x[1], -a * a, x[3]);
  return {fma(x[0], a * a * b * b, fma(x[2], -a * a - b * b, x[4])),
          fma(odd_a, a, even_a),
          fma(odd_a, -a, even_a),
          fma(odd_b, b, even_b),
          fma(odd_b, -b, even_b),
          fma(x[1], a * a * b * b, fma(x[3], -a * a - b * b, x[5]))};
}

HWY_INLINE Line<6> kernel_to_points(const Line<3>& w) {
  const V even_a = fma(w[2], a * a * at_a, w[0] * at_a);
  const V even_b = fma(w[2], b * b * at_b, w[0] * at_b);
  return {w[0] * at_0,
          fma(w[1], a * at_a, even_a),
          fma(w[1], -a * at_a, even_a),
          fma(w[1], b * at_b, even_b),
          fma(w[1], -b * at_b, even_b),
          w[2]};
}

HWY_INLINE Line<3> points_to_kernel(const Line<6>& p) {
  const V even_a = p[1] + p[2];
  const V even_b = p[3] + p[4];
  return {fma(p[0], at_0, fma(even_a, at_a, even_b * at_b)),
          fma(p[1] - p[2], a * at_a, (p[3] - p[4]) * (b * at_b)),
          fma(even_a, a * a * at_a, fma(even_b, b * b * at_b, p[5]))};
}

HWY_INLINE Line<4> points_to_tile(const Line<6>& p) {
  const V even_a = p[1] + p[2];
  const V odd_a = p[1] - p[2];
  const V even_b = p[3] + p[4];
  const V odd_b = p[3] - p[4];
  return {p[0] + even_a + even_b, fma(odd_a, a, odd_b * b), fma(even_a, a * a, even_b * (b * b)),
          fma(odd_a, a * a * a, fma(odd_b, b * b * b, p[5]))};
}

HWY_INLINE Line<6> tile_to_points(const Line<4>& y) {
  const V even_a = fma(y[2], a * a, y[0]);
  const V odd_a = fma(y[3], a * a, y[1]);
  const V even_b = fma(y[2], b * b, y[0]);
  const V odd_b = fma(y[3], b * b, y[1]);
  return {y[0],
          fma(odd_a, a, even_a),
          fma(odd_a, -a, even_a),
          fma(odd_b, b, even_b),
          fma(odd_b, -b, even_b),
          y[3]};
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
