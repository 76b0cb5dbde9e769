// One launch updates every parameter, with the CPU's own arithmetic. Those of float64, if there are
// any beside others, get a second.

#include <array>
#include <cmath>
#include <list>

#include "backends/cuda/copy.h"
#include "backends/cuda/device/elements.h"
#include "backends/cuda/device/reduce.h"
#include "backends/cuda/jobs.h"
#include "backends/cuda/kernels.h"
#include "core/dtype.h"

namespace weft::cuda {
namespace {

template <class T>
__device__ T maximum(T a, T b) {
  return Largest()(a, b);
}

#define WEFT_COMPOUND __device__
#include "dispatch/update_rules.h"

/// A parameter, its state and its gradient: dense, and all in one order and dtype.
struct Parameter {
  std::array<std::byte*, most_updated> updated;
  std::byte* gradient;
  int64_t count;
  DType dtype;
  bool packed;
};

/// The neighbours that a thread updates.
template <class T>
constexpr int width = widest_access / sizeof(T);

template <class T, class Rule>
__global__ void update(const __grid_constant__ JobTable<Parameter> parameters, Rule rule) {
  const auto share = parameters.own_share();
  const Parameter job = share.job;
  const int64_t first = (share.block * block_threads + thread_in_block()) * width<T>;
  if (first >= job.count) return;
  const int count = at_most<width<T>>(job.count - first);
  const bool packed = job.packed && count == width<T>;

  const auto load = [&](std::byte* data) {
    const Reals<T> from(data, job.dtype);
    return packed && from ? from.template load_pack<width<T>>(first)
                          : from.template load_some<width<T>>(first, 1, from ? count : 0);
  };
  const std::array gradients = load(job.gradient);
  std::array<std::array<T, width<T>>, most_updated> values{};
#pragma unroll
  for (int k = 0; k < most_updated; ++k) values[k] = load(job.updated[k]);

#pragma unroll
  for (int i = 0; i < width<T>; ++i) {
    Updated<T> element{values[0][i], values[1][i], values[2][i], values[3][i]};
    rule(element, gradients[i]);
#pragma unroll
    for (int k = 0; k < most_updated; ++k) values[k][i] = element[k];
  }

#pragma unroll
  for (int k = 0; k < most_updated; ++k) {
    const Reals<T> to(job.updated[k], job.dtype);
    if (to && packed) {
      to.store_pack(first, values[k]);
    } else if (to) {
      to.store_some(first, 1, count, values[k]);
    }
  }
}

/// Copies of the rare views that are not laid out like their parameter.
class StandIns {
 public:
  explicit StandIns(Gpu& gpu) : gpu_(gpu) {}

  const View& as(const Layout& layout, const View& view, bool is_updated) {
    if (view.dtype == layout.dtype && same_order(view, layout)) return view;
    const StagedOutput& copy = (is_updated ? updated_ : read_).emplace_back(gpu_, view, layout);
    copy.read_first();
    return copy.view();
  }

  void write_back() const {
    for (const StagedOutput& copy : updated_) copy.write_back();
  }

 private:
  Gpu& gpu_;
  std::list<StagedOutput> read_;
  std::list<StagedOutput> updated_;
};

template <class T, class Rule>
void update_those_in(Gpu& gpu, const Rule& rule, Views gradients, Views updated) {
  const int count = gradients.size();
  Jobs<Parameter> jobs;
  StandIns stand_ins(gpu);
  for (int i = 0; i < count; ++i) {
    if (compute_dtype(updated[i].dtype) != dtype_of<T>) continue;
    const Layout layout = dense_like(updated[i], updated[i].dtype);
    Parameter job{{}, nullptr, layout.numel(), layout.dtype, true};
    const auto address = [&](const View& given, bool is_updated) {
      const View& view = stand_ins.as(layout, given, is_updated);
      job.packed = job.packed && has_aligned_packs(view, width<T>);
      return view.data;
    };
    job.gradient = address(gradients[i], false);
    for (int k = 0; k * count < updated.size(); ++k) {
      job.updated[k] = address(updated[k * count + i], true);
    }
    jobs.add(job, ceil_div(job.count, block_threads * width<T>));
  }
  jobs.launch(gpu, update<T, Rule>, rule);
  stand_ins.write_back();
}

template <template <class> class Rule, class Attributes>
void update_all(Gpu& gpu, const Attributes& op, Views gradients, Views updated) {
  update_those_in<float>(gpu, Rule<float>(op), gradients, updated);
  update_those_in<double>(gpu, Rule<double>(op), gradients, updated);
}

}  // namespace

void run(Gpu& gpu, const kernel::SgdStep& op, Views in, Views out) {
  update_all<SgdRule>(gpu, op, in, out);
}

void run(Gpu& gpu, const kernel::AdamStep& op, Views in, Views out) {
  update_all<AdamRule>(gpu, op, in, out);
}

void run(Gpu& gpu, const kernel::RmspropStep& op, Views in, Views out) {
  update_all<RmspropRule>(gpu, op, in, out);
}

}  // namespace weft::cuda
