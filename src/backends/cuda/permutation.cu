// The CPU's shuffle, with the same result, but in parallel. There, step `i` draws a place up to
// `i`, moves what is in it to place `i`, and puts `i` in it. So a place ends with the last step
// that drew it. One that no step drew has what its own step moved there: the previous step to draw
// the same place, or failing that, what that place's own step moved there, and so on down.

#include "backends/cuda/device/random.h"
#include "backends/cuda/device/threads.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/sort.h"

namespace weft::cuda {
namespace {

constexpr int64_t none = -1;

template <class Key>
__global__ void draw_places(RandomStream stream, Entry<Key>* steps, int64_t* last, int64_t count) {
  for (const int64_t i : each_thread(count)) {
    steps[i] = {static_cast<Key>(draw_below(i + 1, stream, i)), static_cast<Key>(i)};
    last[i] = none;
  }
}

/// `steps` is sorted by the place that each drew.
template <class Key>
__global__ void link_steps(const Entry<Key>* steps, int64_t* previous, int64_t* last,
                           int64_t count) {
  for (const int64_t i : each_thread(count)) {
    const Entry<Key> step = steps[i];
    const bool follows = i > 0 && steps[i - 1].key == step.key;
    previous[step.position] = follows ? static_cast<int64_t>(steps[i - 1].position) : none;
    if (i + 1 == count || steps[i + 1].key != step.key) last[step.key] = step.position;
  }
}

/// Each turn of the loop halves `step`, on average.
__global__ void fill_undrawn(RandomStream stream, const int64_t* previous, int64_t* order,
                             int64_t count) {
  for (const int64_t place : each_thread(count)) {
    if (order[place] != none) continue;
    int64_t step = place;
    while (previous[step] == none) step = static_cast<int64_t>(draw_below(step + 1, stream, step));
    order[place] = previous[step];
  }
}

}  // namespace

void run(Gpu& gpu, const kernel::Permutation& op, Views /*in*/, Views out) {
  const int64_t count = out[0].numel();
  auto* const order = out[0].as<int64_t>();
  const Grid grid = thread_for_each(count);
  const Scratch<int64_t> previous(gpu, count);
  const int bits = bits_below(count);
  visit_key(bits, count, [&]<class Key>() {
    const Scratch<Entry<Key>> steps(gpu, count);
    launch(gpu, draw_places<Key>, grid, op.stream, steps.data(), order, count);
    sort_rows(gpu, steps.data(), 1, count, bits);
    launch(gpu, link_steps<Key>, grid, steps.data(), previous.data(), order, count);
  });
  launch(gpu, fill_undrawn, grid, op.stream, previous.data(), order, count);
}

}  // namespace weft::cuda
