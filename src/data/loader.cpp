#include "weft/data/loader.h"

#include <algorithm>

#include "core/fail.h"
#include "core/random.h"
#include "weft/ops/creation.h"
#include "weft/ops/random.h"

namespace weft::data {
namespace {

uint64_t draw_seed() {
  const RandomBlock bits = philox(next_stream(nullptr), 0);
  return (uint64_t{bits.a} << 32) | bits.b;
}

}  // namespace

Loader::Loader(std::unique_ptr<Source> source, int64_t batch_size, const LoaderOptions& options)
    : source_(std::move(source)),
      batch_size_(batch_size),
      options_(options),
      generator_(draw_seed()) {
  if (batch_size < 1) fail<Error>("Loader: the batch size is {}; it must be 1 or more", batch_size);
}

int64_t Loader::size() const {
  const int64_t examples = source_->size();
  const bool has_short_batch = !options_.drop_last && examples % batch_size_ != 0;
  return (examples / batch_size_) + (has_short_batch ? 1 : 0);
}

Loader::Iterator::Iterator(Loader& loader) : loader_(&loader), count_(loader.source_->size()) {
  order_ = loader.options_.shuffle
               ? randperm(count_, {.generator = &loader.generator_, .device = Device::cpu()})
               : arange(count_, {.device = Device::cpu()});
  if (loader.options_.drop_last) count_ -= count_ % loader.batch_size_;
  fetch();
}

Loader::Iterator& Loader::Iterator::operator++() {
  position_ += std::min(loader_->batch_size_, count_ - position_);
  fetch();
  return *this;
}

void Loader::Iterator::fetch() {
  // The last batch goes first, so that the next can take its memory while that is still in cache.
  batch_.clear();
  if (position_ >= count_) return;

  const DeviceScope on_cpu(Device::cpu());
  const int64_t length = std::min(loader_->batch_size_, count_ - position_);
  batch_ = loader_->source_->get(order_.narrow(0, position_, length));
  if (const std::optional<Device> device = loader_->options_.device) {
    for (Tensor& field : batch_) field = field.to(*device);
  }
}

}  // namespace weft::data
