// A blend is linear, so its gradient is the blend whose tables are the transposes of its own.

#include "ops/blend.h"

#include <numeric>

#include "core/dtype.h"
#include "dispatch/apply.h"
#include "ops/joining.h"
#include "weft/ops/creation.h"

namespace weft {
namespace {

/// One side's tables, as `kernel::Blend` takes them.
struct Tables {
  Tensor starts;
  Tensor sources;
  Tensor weights;
};

Tables tables_of(const Blending& side, bool transposed, const Tensor& images) {
  const auto for_each_term = [&](const auto& body) {
    for (int64_t i = 0; i < side.new_size; ++i) {
      side.terms(i, [&](int64_t source, double weight) {
        transposed ? body(source, i, weight) : body(i, source, weight);
      });
    }
  };
  const auto on_host = [](int64_t count, DType dtype) {
    return empty({count}, {.dtype = dtype, .device = Device::cpu()});
  };

  // A counting sort of the terms, by the entry that they go to.
  Vector<int64_t> next(static_cast<size_t>(transposed ? side.size : side.new_size) + 1);
  for_each_term([&](int64_t entry, int64_t /*source*/, double /*weight*/) { ++next[entry + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  Tables host{on_host(std::ssize(next), int64), on_host(next.back(), int64),
              on_host(next.back(), float64)};
  std::ranges::copy(next, host.starts.data<int64_t>());
  for_each_term([&, sources = host.sources.data<int64_t>(), weights = host.weights.data<double>()](
                    int64_t entry, int64_t source, double weight) {
    sources[next[entry]] = source;
    weights[next[entry]++] = weight;
  });
  const Device device = images.device();
  return {host.starts.to(device), host.sources.to(device),
          host.weights.to(compute_dtype(images.dtype())).to(device)};
}

struct Blend {
  std::string_view name;
  Blending rows;
  Blending columns;
  bool transposed;
  Layout layout;

  [[nodiscard]] Layout infer(Inputs /*in*/) const { return layout; }
  [[nodiscard]] static kernel::Blend kernel(Inputs /*in*/) { return {}; }

  [[nodiscard]] Tensor of(Tensor images) && {
    const auto size_of = [&](const Blending& side) {
      return transposed ? side.size : side.new_size;
    };
    layout = assembled_layout({images.size(0), images.size(1), size_of(rows), size_of(columns)},
                              images.dtype(), {&images, 1});
    // No kernel will run, and the tables could be huge.
    if (images.device().is_meta() || layout.numel() == 0) return apply(*this, std::move(images));
    const Tables down = tables_of(rows, transposed, images);
    const Tables across = tables_of(columns, transposed, images);
    return apply(*this, std::move(images), down.starts, down.sources, down.weights, across.starts,
                 across.sources, across.weights);
  }

  void derive(Backward& b) const {
    b.give(0, Blend{name, rows, columns, !transposed, {}}.of(b.gradient()));
  }
};

}  // namespace

Tensor blended(std::string_view op, Tensor images, Blending rows, Blending columns) {
  return Blend{op, std::move(rows), std::move(columns), false, {}}.of(std::move(images));
}

}  // namespace weft
