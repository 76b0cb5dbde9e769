// Attention that does not suit the fused kernels is products around a softmax, one strip of the
// scores at a time.

#include <algorithm>

#include "backends/cuda/attention/fused.h"
#include "backends/cuda/attention/strip.h"
#include "backends/cuda/copy.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/matmul/multiply.h"
#include "core/arithmetic.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

/// The scores in a strip, unless one row has more. They take 64 MiB in float32.
constexpr int64_t most_scores = int64_t{1} << 24;
/// Tensor cores want rows of half types to start every 16 bytes.
constexpr int64_t key_multiple = 8;
/// A causal strip leaves out the keys after its last query. Shorter ones would leave out more, but
/// take more launches.
constexpr int64_t least_causal_rows = 256;
constexpr int64_t causal_strips = 8;

/// [B, H, L, E] as the matrices of `Strip`, [B G, L H / G, E]: where it lies if one stride walks
/// them, or else in scratch.
template <class Staging>
class Matrices : public Staging {
 public:
  Matrices(Gpu& gpu, const View& tensor, int64_t groups, DType dtype)
      : Matrices(gpu, by_group(tensor, groups),
                 {tensor.shape[0] * groups, tensor.shape[2] * (tensor.shape[1] / groups),
                  tensor.shape[3]},
                 dtype) {}
  Matrices(Gpu& gpu, const View& tensor, int64_t groups)
      : Matrices(gpu, tensor, groups, tensor.dtype) {}

  [[nodiscard]] const View& whole() const { return whole_; }
  [[nodiscard]] View rows(const Strip& strip) const {
    return narrowed(of(strip), 1, strip.first_row, strip.rows);
  }
  [[nodiscard]] View keys(const Strip& strip) const {
    return narrowed(of(strip), 1, 0, strip.keys);
  }

 private:
  Matrices(Gpu& gpu, const View& grouped, const Shape& shape, DType dtype)
      : Staging(gpu, grouped,
                dtype == grouped.dtype && reshaped_strides(grouped, shape)
                    ? Layout(grouped)
                    : contiguous_layout(grouped.shape, dtype)),
        whole_(restrided(this->view(), shape, *reshaped_strides(this->view(), shape))) {}

  static View by_group(const View& tensor, int64_t groups) {
    const Shape& shape = tensor.shape;
    const Strides& steps = tensor.strides;
    const int64_t heads = shape[1] / groups;
    return restrided(tensor, {shape[0], groups, shape[2], heads, shape[3]},
                     {steps[0], heads * steps[1], steps[2], steps[1], steps[3]});
  }

  [[nodiscard]] View of(const Strip& strip) const {
    return narrowed(whole_, 0, strip.first_matrix, strip.matrices);
  }

  View whole_;
};

using Input = Matrices<StagedInput>;
using Output = Matrices<StagedOutput>;

class Strips {
 public:
  Strips(const Softmax& softmax, const View& q, const View& k)
      : softmax_(softmax), matrices_(q.shape[0]), rows_(q.shape[1]), keys_(k.shape[1]) {
    const int64_t pitch = round_up(keys_seen_by(rows_), key_multiple);
    int64_t most_rows = std::max<int64_t>(most_scores / pitch, 1);
    if (softmax.causal)
      most_rows = std::min(most_rows, std::max(least_causal_rows, rows_ / causal_strips));
    strip_rows_ = even_part(rows_, most_rows);
    strip_matrices_ =
        even_part(matrices_, std::max<int64_t>(most_scores / (strip_rows_ * pitch), 1));
    capacity_ = strip_matrices_ * strip_rows_ * pitch;
  }

  /// The elements of the largest.
  [[nodiscard]] int64_t capacity() const { return capacity_; }
  [[nodiscard]] bool reach_every_key() const { return keys_seen_by(rows_) == keys_; }

  /// Of each matrix, the last strip comes first: it has all the keys that the others have.
  void for_each(FunctionRef<void(const Strip&, bool is_first)> visit) const {
    for (int64_t matrix = 0; matrix < matrices_; matrix += strip_matrices_) {
      for (int64_t row = (rows_ - 1) / strip_rows_ * strip_rows_; row >= 0; row -= strip_rows_) {
        const int64_t end = std::min(row + strip_rows_, rows_);
        visit({matrix, std::min(strip_matrices_, matrices_ - matrix), row, end - row,
               keys_seen_by(end)},
              end == rows_);
      }
    }
  }

 private:
  [[nodiscard]] int64_t keys_seen_by(int64_t rows) const {
    if (!softmax_.causal) return keys_;
    // Keys that no query sees may hold anything, as the rest of a cache does.
    return std::min({round_up(ceil_div(rows, softmax_.heads_a_group), key_multiple),
                     rows_ / softmax_.heads_a_group, keys_});
  }

  Softmax softmax_;
  int64_t matrices_;
  int64_t rows_;
  int64_t keys_;
  int64_t strip_rows_;
  int64_t strip_matrices_;
  int64_t capacity_;
};

/// Room for a value for each score: wide as a product gives it, and narrow as the next one takes
/// it. But for half types, those are the same memory.
class StripMemory {
 public:
  StripMemory(Gpu& gpu, const Strips& strips, DType dtype)
      : dtype_(dtype),
        wide_(gpu, strips.capacity() * element_size(compute_dtype(dtype))),
        narrow_(gpu, is_half(dtype) ? strips.capacity() * element_size(dtype) : 0) {}

  [[nodiscard]] View wide(const Strip& strip) const {
    return wide_.view(layout_of(strip, compute_dtype(dtype_)));
  }
  [[nodiscard]] View narrow(const Strip& strip) const {
    return is_half(dtype_) ? narrow_.view(layout_of(strip, dtype_)) : wide(strip);
  }

 private:
  static Layout layout_of(const Strip& strip, DType dtype) {
    const int64_t pitch = round_up(strip.keys, key_multiple);
    return {{strip.matrices, strip.rows, strip.keys}, {strip.rows * pitch, pitch, 1}, dtype};
  }

  DType dtype_;
  Scratch<std::byte> wide_;
  Scratch<std::byte> narrow_;
};

}  // namespace

void run(Gpu& gpu, const kernel::Attention& op, Views in, Views out) {
  if (suits_fused(op, in[0], in[2], false)) return attend_fused(gpu, op, in, out);
  const int64_t groups = in[1].shape[1];
  const Softmax softmax{op,     groups, in[0].shape[1] / groups, in[1].shape[2], in.optional(3),
                        &out[1]};
  const Input q(gpu, in[0], groups);
  const Input k(gpu, in[1], groups);
  const Input v(gpu, in[2], groups);
  const Output y(gpu, out[0], groups);
  const Strips strips(softmax, q.whole(), k.whole());
  const StripMemory scores(gpu, strips, in[0].dtype);

  strips.for_each([&](const Strip& strip, bool /*is_first*/) {
    multiply(gpu, {q.rows(strip), transposed(k.keys(strip)), scores.wide(strip)});
    find_probabilities(gpu, softmax, strip, scores.wide(strip), scores.narrow(strip));
    multiply(gpu, {scores.narrow(strip), v.keys(strip), y.rows(strip)});
  });
  y.write_back();
}

void run(Gpu& gpu, const kernel::AttentionBackward& op, Views in, Views out) {
  if (suits_fused(op, in[1], in[3], true)) return differentiate_fused(gpu, op, in, out);
  const int64_t groups = in[2].shape[1];
  const DType dtype = in[1].dtype;
  const Softmax softmax{op,    groups, in[1].shape[1] / groups, in[2].shape[2], in.optional(5),
                        &in[4]};
  const Input g(gpu, in[0], groups);
  const Input q(gpu, in[1], groups);
  const Input k(gpu, in[2], groups);
  const Input v(gpu, in[3], groups);
  const Output q_gradient(gpu, out[0], groups);
  // Every strip adds to these two.
  const Output k_gradient(gpu, out[1], groups, compute_dtype(dtype));
  const Output v_gradient(gpu, out[2], groups, compute_dtype(dtype));
  const Strips strips(softmax, q.whole(), k.whole());
  const StripMemory scores(gpu, strips, dtype);
  const StripMemory pulls(gpu, strips, dtype);
  if (!strips.reach_every_key()) {
    fill(gpu, k_gradient.whole(), 0);
    fill(gpu, v_gradient.whole(), 0);
  }

  strips.for_each([&](const Strip& strip, bool is_first) {
    const View probabilities = scores.narrow(strip);
    const View slopes = pulls.narrow(strip);
    const double kept = is_first ? 0 : 1;
    multiply(gpu, {q.rows(strip), transposed(k.keys(strip)), scores.wide(strip)});
    multiply(gpu, {g.rows(strip), transposed(v.keys(strip)), pulls.wide(strip)});
    find_slopes(gpu, softmax, strip, scores.wide(strip), pulls.wide(strip), probabilities, slopes);
    multiply(gpu, {slopes, k.keys(strip), q_gradient.rows(strip), op.scale});
    multiply(gpu, {transposed(slopes), q.rows(strip), k_gradient.keys(strip), op.scale, kept});
    multiply(gpu, {transposed(probabilities), g.rows(strip), v_gradient.keys(strip), 1, kept});
  });
  for (const Output* gradient : {&q_gradient, &k_gradient, &v_gradient}) gradient->write_back();
}

}  // namespace weft::cuda
