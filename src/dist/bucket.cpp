#include "dist/bucket.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "dist/transport.h"
#include "weft/ops/creation.h"

namespace weft::dist {

int64_t Bucket::aligned(int64_t offset) const {
  constexpr int64_t alignment = 16;
  return round_up(offset, alignment / element_size(dtype_));
}

const Tensor& Bucket::values() {
  if (values_.defined()) return values_;
  Tensor values = empty({numel_}, {.dtype = dtype_, .device = device_});
  // The padding travels too, and should not show other machines what the memory held before.
  for (const int64_t gap : gaps_) values.narrow(0, gap, aligned(gap) - gap).zero_();
  values_ = std::move(values);
  return values_;
}

Tensor Bucket::view_like(const Tensor& tensor, int64_t offset) {
  const Dims order = memory_order(inside(tensor));
  Shape stored = order;
  Dims back = order;
  for (int d = 0; d < order.size(); ++d) {
    stored[d] = tensor.size(order[d]);
    back[order[d]] = d;
  }
  return values().narrow(0, offset, tensor.numel()).view(stored).permute(back);
}

Bucket::Place Bucket::add(std::vector<Bucket>& buckets, const Tensor& tensor, double cap_bytes) {
  auto last = std::find_if(buckets.rbegin(), buckets.rend(), [&](const Bucket& bucket) {
    return bucket.dtype_ == tensor.dtype() && bucket.device_ == tensor.device();
  });
  const auto has_room = [&](const Bucket& bucket) {
    const int64_t bytes =
        (bucket.aligned(bucket.numel_) * element_size(bucket.dtype_)) + bytes_in(tensor);
    return static_cast<double>(bytes) <= cap_bytes;
  };
  if (last == buckets.rend() || !has_room(*last)) {
    buckets.emplace_back(tensor);
    last = buckets.rbegin();
  }
  const Place place{static_cast<size_t>(buckets.rend() - last) - 1, last->aligned(last->numel_)};
  if (place.offset > last->numel_) last->gaps_.push_back(last->numel_);
  last->numel_ = place.offset + tensor.numel();
  return place;
}

}  // namespace weft::dist
