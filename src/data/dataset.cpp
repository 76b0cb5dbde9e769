#include "weft/data/dataset.h"

#include <cmath>
#include <mutex>

#include "core/fail.h"
#include "core/fork.h"
#include "core/parallel.h"
#include "data/inherited_modes.h"
#include "weft/ops/indexing.h"
#include "weft/ops/random.h"
#include "weft/ops/shape.h"

namespace weft::detail {

struct SharedDataset::Calls {
  std::function<int64_t()> size;
  std::function<std::vector<Tensor>(const Tensor&)> get;
  ForkSafeMutex turn;
};

SharedDataset::SharedDataset(std::function<int64_t()> size,
                             std::function<std::vector<Tensor>(const Tensor&)> get)
    : calls_(std::make_shared<Calls>()) {
  calls_->size = std::move(size);
  calls_->get = std::move(get);
}

int64_t SharedDataset::size() const {
  const std::lock_guard lock(calls_->turn);
  return calls_->size();
}

std::vector<Tensor> SharedDataset::get(const Tensor& indices) const {
  const std::lock_guard lock(calls_->turn);
  return calls_->get(indices);
}

std::vector<Tensor> split_indices(int64_t count, const std::vector<Scalar>& lengths,
                                  const DrawOptions& options) {
  double total = 0;
  bool are_fractions = false;
  for (const Scalar length : lengths) {
    if (!(length.to<double>() >= 0)) {
      fail<Error>("random_split: a length is {}; none may be negative", length.to<double>());
    }
    total += length.to<double>();
    are_fractions = are_fractions || is_floating_point(length.dtype());
  }
  const double whole = are_fractions ? 1 : static_cast<double>(count);
  if (lengths.empty() || std::abs(total - whole) > 1e-6) {
    fail<Error>(
        "random_split: the lengths add up to {}; give integers that add up to the data "
        "set's size, {}, or fractions that add up to 1",
        total, count);
  }

  std::vector<int64_t> sizes;
  int64_t left = count;
  for (const Scalar length : lengths) {
    const double size = length.to<double>() * (are_fractions ? static_cast<double>(count) : 1);
    left -= sizes.emplace_back(std::min(static_cast<int64_t>(size), left));
  }
  // What rounding down leaves over is dealt out in turn, as in PyTorch.
  for (size_t part = 0; left > 0; ++part, --left) ++sizes[part % sizes.size()];
  return split(randperm(count, {.generator = options.generator, .device = Device::cpu()}), sizes);
}

}  // namespace weft::detail

namespace weft::data {
namespace {

Tensor rows_of(const Tensor& field, const Tensor& indices) {
  // The set may have been moved to a GPU whole.
  return index_select(field, 0, indices.to(field.device()));
}

}  // namespace

std::vector<Tensor> collate(const Tensor& indices,
                            const std::function<std::vector<Tensor>(int64_t index)>& example) {
  const std::vector<int64_t> wanted = indices.to_vector<int64_t>();
  if (wanted.empty()) fail<ShapeError>("collate: there are no indices, so no shapes to stack");
  std::vector<std::vector<Tensor>> examples(wanted.size());
  const InheritedModes modes;
  parallel_for(std::ssize(wanted), 1, [&](int64_t begin, int64_t end) {
    const InheritedModes::Scope inherited(modes);
    for (int64_t i = begin; i < end; ++i) examples[i] = example(wanted[i]);
  });

  const std::vector<Tensor>& first = examples.front();
  std::vector<std::vector<Tensor>> columns(first.size());
  for (size_t i = 0; i < examples.size(); ++i) {
    if (examples[i].size() != first.size()) {
      fail<ShapeError>("collate: example {} has {} fields, but example {} has {}", wanted[0],
                       first.size(), wanted[i], examples[i].size());
    }
    for (size_t field = 0; field < first.size(); ++field) {
      if (examples[i][field].shape() != first[field].shape()) {
        fail<ShapeError>(
            "collate: field {} is {} in example {}, but {} in example {}; resize, "
            "crop or pad them to one shape",
            field, first[field].shape(), wanted[0], examples[i][field].shape(), wanted[i]);
      }
      columns[field].push_back(examples[i][field]);
    }
  }
  std::vector<Tensor> batch;
  batch.reserve(columns.size());
  for (std::vector<Tensor>& column : columns) batch.push_back(stack(std::move(column)));
  return batch;
}

TensorDataset::TensorDataset(std::vector<Tensor> tensors) : tensors_(std::move(tensors)) {
  if (tensors_.empty()) fail<Error>("TensorDataset: it needs at least one tensor");
  for (const Tensor& field : tensors_) {
    if (field.dim() == 0) fail<ShapeError>("TensorDataset: a 0-d tensor has no examples");
    if (field.size(0) != size()) {
      fail<ShapeError>("TensorDataset: {} and {} differ in their first dimension",
                       tensors_.front().shape(), field.shape());
    }
  }
}

std::vector<Tensor> TensorDataset::get(const Tensor& indices) const {
  std::vector<Tensor> batch;
  batch.reserve(tensors_.size());
  for (const Tensor& field : tensors_) batch.push_back(rows_of(field, indices));
  return batch;
}

int64_t LabeledImages::size() const {
  if (images.size(0) != labels.size(0)) {
    fail<ShapeError>("LabeledImages: there are {} images but {} labels", images.size(0),
                     labels.size(0));
  }
  return images.size(0);
}

std::vector<Tensor> LabeledImages::get(const Tensor& indices) const {
  return {rows_of(images, indices), rows_of(labels, indices)};
}

Subset::Subset(const Tensor& indices, detail::SharedDataset dataset)
    : dataset_(std::move(dataset)) {
  if (indices.dim() != 1) {
    fail<ShapeError>("Subset: the indices are {}; give a vector", indices.shape());
  }
  if (is_floating_point(indices.dtype()) || indices.dtype() == bool_) {
    fail<DTypeError>("Subset: the indices are {}; give integers, such as nonzero(mask).flatten()",
                     indices.dtype());
  }
  indices_ = indices.to(Device::cpu(), int64).contiguous().freeze();
  const int64_t count = dataset_.size();
  for (const int64_t index : indices_.span<const int64_t>()) {
    if (index < 0 || index >= count) {
      fail<IndexError>("Subset: index {} is outside a data set of {} examples", index, count);
    }
  }
}

std::vector<Tensor> Subset::get(const Tensor& indices) const {
  return dataset_.get(rows_of(indices_, indices));
}

}  // namespace weft::data
