#include "networks/attention.h"

#include <weft/ops/attention.h>
#include <weft/ops/creation.h>

#include <utility>

namespace examples {

using namespace weft;

void KvCache::extend(Tensor& keys, Tensor& values) {
  const int64_t count = keys.size(2);
  const auto store = [&](Tensor& room, Tensor& fresh) {
    if (!room.defined()) {
      room = empty({fresh.size(0), fresh.size(1), capacity_, fresh.size(3)},
                   {.dtype = fresh.dtype(), .device = fresh.device()});
    }
    room.narrow(2, length_, count).copy_(fresh);
    fresh = room.narrow(2, 0, length_ + count);
  };
  store(keys_, keys);
  store(values_, values);
  length_ += count;
}

Tensor split_heads(Tensor x, int64_t head_width) {
  const Shape shape{x.size(0), x.size(1), -1, head_width};
  return std::move(x).view(shape).transpose(1, 2);
}

Tensor causal_attention(Tensor queries, Tensor keys, Tensor values, KvCache* cache) {
  if (cache != nullptr) cache->extend(keys, values);
  const int64_t fresh = queries.size(2);
  const int64_t earlier = keys.size(2) - fresh;

  // `is_causal` lines the first query up with the first key. One query alone sees every key.
  AttentionOptions options{.is_causal = earlier == 0, .enable_gqa = true};
  if (earlier > 0 && fresh > 1) {
    const Tensor all = ones({fresh, keys.size(2)}, {.dtype = bool_, .device = keys.device()});
    options.attn_mask = tril(all, {.diagonal = earlier});
  }
  return scaled_dot_product_attention(queries, keys, values, options).transpose(1, 2).flatten(2);
}

}  // namespace examples
