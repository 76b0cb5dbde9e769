#include <algorithm>

#include "backends/cpu/copy.h"
#include "backends/cpu/kernels.h"
#include "core/arithmetic.h"
#include "core/convert.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "core/parallel.h"

namespace weft::cpu {
namespace {

/// Contiguous int64 values, all checked to lie in [0, size).
class Indices : StagedInput {
 public:
  /// `what` is "op: the word for one of them".
  Indices(std::string_view what, const View& indices, int64_t size)
      : StagedInput(indices, contiguous_layout(indices.shape, int64)), count_(indices.numel()) {
    for (int64_t i = 0; i < count_; ++i) {
      if ((*this)[i] < 0 || (*this)[i] >= size) {
        fail<IndexError>("{} {} at position {} is out of range for size {}", what, (*this)[i], i,
                         size);
      }
    }
  }

  [[nodiscard]] int64_t size() const { return count_; }
  int64_t operator[](int64_t i) const { return data<int64_t>()[i]; }

 private:
  int64_t count_;
};

/// A contiguous tensor as [outer, size, inner] around one dimension.
struct Around {
  Around(const Shape& shape, int dim)
      : outer(product(sublist(shape, 0, dim))),
        size(shape[dim]),
        inner(product(sublist(shape, dim + 1, shape.size()))) {}

  int64_t outer;
  int64_t size;
  int64_t inner;
};

View slice_at(View view, int dim, int64_t position) {
  view.shape[dim] = 1;
  view.data += position * view.strides[dim] * element_size(view.dtype);
  return view;
}

}  // namespace

void run(const kernel::IndexSelect& op, Views in, Views out) {
  const Around x(in[0].shape, op.dim);
  const Indices indices("index_select: index", in[1], x.size);
  // A few slices of a strided tensor are not worth making all of it contiguous.
  if (!in[0].is_contiguous() && indices.size() * (x.outer * x.inner + 256) < in[0].numel()) {
    parallel_for(indices.size(), grain_for(x.outer * x.inner + 256),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t i = begin; i < end; ++i) {
                     copy(slice_at(in[0], op.dim, indices[i]), slice_at(out[0], op.dim, i));
                   }
                 });
    return;
  }

  const StagedInput source(in[0], contiguous_layout(in[0].shape, in[0].dtype));
  visit_element_size(in[0].dtype, [&]<class T>() {
    const int64_t cycles = x.inner * static_cast<int64_t>(sizeof(T)) / 8 + 4;
    parallel_for(x.outer * indices.size(), grain_for(cycles), [&](int64_t begin, int64_t end) {
      int64_t outer = begin / indices.size();
      int64_t i = begin % indices.size();
      for (int64_t run = begin; run < end; ++run) {
        std::copy_n(source.data<T>() + (outer * x.size + indices[i]) * x.inner, x.inner,
                    out[0].as<T>() + run * x.inner);
        if (++i == indices.size()) i = 0, ++outer;
      }
    });
  });
}

void run(const kernel::IndexAdd& op, Views in, Views out) {
  const Around x(in[0].shape, op.dim);
  const Indices indices("index_add: index", in[1], x.size);
  const DType compute = compute_dtype(in[0].dtype);
  const StagedInput source(in[2], contiguous_layout(in[2].shape, compute));
  const StagedOutput y(out[0], contiguous_layout(out[0].shape, compute));
  copy(in[0], y.view());

  // Threads share out columns, never indices, so that repeats add up in one order.
  constexpr int64_t band = 64;
  const int64_t bands = ceil_div(x.inner, band);
  const int64_t cycles = indices.size() * std::min(band, x.inner);
  visit_compute_dtype(compute, [&]<class T>() {
    parallel_for(x.outer * bands, grain_for(cycles), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t outer = task / bands;
        const int64_t first = task % bands * band;
        const int64_t width = std::min(band, x.inner - first);
        for (int64_t i = 0; i < indices.size(); ++i) {
          const T* const from = source.data<T>() + (outer * indices.size() + i) * x.inner + first;
          T* const to = y.data<T>() + (outer * x.size + indices[i]) * x.inner + first;
          std::transform(to, to + width, from, to, wrapping_add<T>);
        }
      }
    });
  });
  y.write_back();
}

void run(const kernel::OneHot& /*op*/, Views in, Views out) {
  const int64_t classes = out[0].shape.back();
  const Indices labels("one_hot: label", in[0], classes);
  fill(out[0], 0);
  visit_dtype(out[0].dtype, [&]<class T>() {
    for (int64_t i = 0; i < labels.size(); ++i)
      out[0].as<T>()[i * classes + labels[i]] = convert<T>(1);
  });
}

}  // namespace weft::cpu
