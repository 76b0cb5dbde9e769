// A small batch takes one launch each way. In a larger one blocks leave partial sums, and those are
// added up in order.

#include "backends/cuda/copy.h"
#include "backends/cuda/device/alarm.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/softmax_lines.h"

namespace weft::cuda {
namespace {

/// The most blocks that leave a partial sum.
constexpr int64_t most_parts = threads_to_fill / block_threads;

struct Labels {
  __device__ int64_t operator[](int64_t row) const {
    return row < rows ? data[row * step] : ignored;
  }

  const int64_t* data;
  int64_t step;
  int64_t rows;
  int64_t ignored;
};

Labels labels_of(const View& view, int64_t ignored) {
  return {view.as<int64_t>(), view.strides[0], view.shape[0], ignored};
}

struct Tally {
  __device__ Tally operator()(Tally a, Tally b) const {
    return {a.loss + b.loss, a.counted + b.counted};
  }

  double loss;
  double counted;
};

__device__ void store_mean(Tally own, const Elements<double>& y) {
  const Tally total = block_reduce(own, Tally());
  if (thread_in_block() == 0) y.store(0, total.loss / total.counted);
}

/// Leaves each block's tally in `parts`, or if there are none, the mean in `y`.
template <class T, int Width>
__global__ void tally_losses(SoftmaxLines lines, Reals<T> logits, Labels labels, IndexAlarm alarm,
                             Tally* parts, Elements<double> y) {
  Tally own{};
  for (const int64_t group : each_block(lines.groups())) {
    const SoftmaxLine<T, Width> line(lines, group);
    const LogSumExp<T> total = line.log_sum_exp(logits);
    const int64_t label = labels[line.number()];
    if (line.member() != 0 || label == labels.ignored) continue;
    own.counted += 1;
    if (label >= 0 && label < lines.length) {
      const T logit = logits.load(line.number() * lines.length + label);
      own.loss += log(total.sum) - (logit - total.largest);
    } else {
      sound(alarm, label, lines.length, line.number());
      own.loss = std::numeric_limits<double>::quiet_NaN();
    }
  }
  if (parts == nullptr) return store_mean(own, y);
  own = block_reduce(own, Tally());
  if (thread_in_block() == 0) parts[blockIdx.x] = own;
}

__global__ void average_parts(const Tally* parts, int count, Elements<double> y) {
  Tally own{};
  for (const int i : each_in_block(count)) own = Tally()(own, parts[i]);
  store_mean(own, y);
}

/// How many of these rows count, for the whole block.
__device__ int64_t count_labels(const Labels& labels, Stepping<int64_t> rows) {
  int64_t count = 0;
  for (const int64_t row : rows) count += labels[row] != labels.ignored ? 1 : 0;
  return block_reduce(count, Sum());
}

__global__ void count_all_labels(Labels labels, unsigned long long* total) {
  const int64_t count = count_labels(labels, each_thread(labels.rows));
  if (thread_in_block() == 0) atomicAdd(total, static_cast<unsigned long long>(count));
}

/// If `counted` is null, each block counts the labels for itself. A row with a bad label, which the
/// forward pass has reported, gets no gradient.
template <class T, int Width>
__global__ void spread_gradient(SoftmaxLines lines, Elements<T> g, Reals<T> logits, Labels labels,
                                const unsigned long long* counted, Reals<T> dx) {
  const T scale =
      g.load(0) / (counted != nullptr
                       ? static_cast<T>(*counted)
                       : static_cast<T>(count_labels(labels, each_in_block(labels.rows))));
  for (const int64_t group : each_block(lines.groups())) {
    const SoftmaxLine<T, Width> line(lines, group);
    const LogSumExp<T> total = line.log_sum_exp(logits);
    const int64_t label = labels[line.number()];
    const bool counts = label != labels.ignored && label >= 0 && label < lines.length;
    const T factor = scale / total.sum;
    for (const int64_t first : line.runs()) {
      std::array values = line.load(logits, first);
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        const T share = exp(values[i] - total.largest) * factor;
        values[i] = counts ? share - (first + i == label ? scale : 0) : 0;
      }
      line.store(dx, first, values);
    }
  }
}

}  // namespace

void run(Gpu& gpu, const kernel::CrossEntropy& op, Views in, Views out) {
  const StagedInput logits(gpu, in[0], contiguous_layout(in[0].shape, in[0].dtype));
  const IndexAlarm alarm = gpu.index_alarm(
      {"cross_entropy", "label {0} at position {2} is out of range for {1} classes"});
  visit_packs(in[0].dtype, [&]<class T, int Width>() {
    const SoftmaxLines lines(in[0].shape[0], in[0].shape[1], 1, Width, {&logits.view()});
    const int64_t blocks = in[0].numel() <= 4096 ? 1 : std::min(lines.groups(), most_parts);
    const Scratch<Tally> parts(gpu, blocks > 1 ? blocks : 0);
    launch(gpu, tally_losses<T, Width>, block_for_each(blocks), lines, logits.view(),
           labels_of(in[1], op.ignored_label), alarm, parts.data(), out[0]);
    if (blocks == 1) return;
    launch(gpu, average_parts, block_for_each(1), parts.data(), static_cast<int>(blocks), out[0]);
  });
}

void run(Gpu& gpu, const kernel::CrossEntropyBackward& op, Views in, Views out) {
  const StagedOutput dx(gpu, out[0], contiguous_layout(out[0].shape, out[0].dtype));
  const StagedInput logits(gpu, in[1], dx.view());
  const Labels labels = labels_of(in[2], op.ignored_label);

  const Scratch<unsigned long long> counted(gpu, labels.rows > 4 * block_threads ? 1 : 0);
  if (counted.data() != nullptr) {
    counted.zero();
    launch(gpu, count_all_labels, thread_for_each(std::min(labels.rows, threads_to_fill)), labels,
           counted.data());
  }
  visit_packs(out[0].dtype, [&]<class T, int Width>() {
    const SoftmaxLines lines(labels.rows, out[0].shape[1], 1, Width, {&logits.view(), &dx.view()});
    launch(gpu, spread_gradient<T, Width>, block_for_each(lines.groups()), lines, in[0],
           logits.view(), labels, counted.data(), dx.view());
  });
  dx.write_back();
}

}  // namespace weft::cuda
