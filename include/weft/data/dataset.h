#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include "weft/core/random.h"
#include "weft/core/tensor.h"

namespace weft::data {

/// What a `Loader` can read. `size()` counts the examples. `get(indices)` takes a contiguous int64
/// vector on the CPU, and returns one batched tensor per field.
template <class T>
concept Dataset = requires(T dataset, const Tensor& indices) {
  { dataset.size() } -> std::convertible_to<int64_t>;
  { dataset.get(indices) } -> std::convertible_to<std::vector<Tensor>>;
};

/// The `get` of a data set that makes one example at a time: calls `example` with each of
/// `indices`, from several threads at once, and stacks each field.
[[nodiscard]] WEFT_API std::vector<Tensor> collate(
    const Tensor& indices, const std::function<std::vector<Tensor>(int64_t index)>& example);

/// Tensors whose first dimension counts the examples: `TensorDataset set{x, y}`.
class WEFT_API TensorDataset {
 public:
  explicit TensorDataset(std::vector<Tensor> tensors);
  TensorDataset(std::initializer_list<Tensor> tensors) : TensorDataset(std::vector(tensors)) {}
  template <std::same_as<Tensor>... Others>
  explicit TensorDataset(const Tensor& first, const Others&... others)
      : TensorDataset{first, others...} {}

  [[nodiscard]] int64_t size() const { return tensors_.front().size(0); }
  [[nodiscard]] std::vector<Tensor> get(const Tensor& indices) const;

 private:
  std::vector<Tensor> tensors_;
};

/// A data set of images in memory, with a class for each.
struct WEFT_API LabeledImages {
  Tensor images;  ///< uint8 [N, C, H, W]
  Tensor labels;  ///< int64 [N]

  [[nodiscard]] int64_t size() const;
  /// `{images, labels}` at `indices`.
  [[nodiscard]] std::vector<Tensor> get(const Tensor& indices) const;
};

/// The two parts of a published data set: `auto [train, test] = load_mnist(folder)`.
struct TrainAndTest {
  LabeledImages train;
  LabeledImages test;
};

}  // namespace weft::data

namespace weft::detail {

/// A handle to a data set of any type. Its copies share the data set, and take turns at calling it.
class WEFT_API SharedDataset {
 public:
  template <data::Dataset Examples>
  [[nodiscard]] static SharedDataset of(Examples dataset) {
    const auto held = std::make_shared<Examples>(std::move(dataset));
    return {[held] { return static_cast<int64_t>(held->size()); },
            [held](const Tensor& indices) -> std::vector<Tensor> { return held->get(indices); }};
  }
  [[nodiscard]] static SharedDataset of(SharedDataset dataset) { return dataset; }

  [[nodiscard]] int64_t size() const;
  [[nodiscard]] std::vector<Tensor> get(const Tensor& indices) const;

 private:
  struct Calls;

  SharedDataset(std::function<int64_t()> size,
                std::function<std::vector<Tensor>(const Tensor&)> get);

  std::shared_ptr<Calls> calls_;
};

/// Shuffled indices below `count`, cut into `lengths`.
WEFT_API std::vector<Tensor> split_indices(int64_t count, const std::vector<Scalar>& lengths,
                                           const DrawOptions& options);

}  // namespace weft::detail

namespace weft::data {

/// The examples of a data set that a vector of integers names, in its order.
class WEFT_API Subset {
 public:
  template <Dataset Examples>
  Subset(Examples dataset, const Tensor& indices)
      : Subset(indices, detail::SharedDataset::of(std::move(dataset))) {}

  /// int64, on the CPU, and frozen.
  [[nodiscard]] Tensor indices() const { return indices_; }

  [[nodiscard]] int64_t size() const { return indices_.numel(); }
  [[nodiscard]] std::vector<Tensor> get(const Tensor& indices) const;

 private:
  Subset(const Tensor& indices, detail::SharedDataset dataset);

  detail::SharedDataset dataset_;
  Tensor indices_;
};

/// Deals a data set out at random into subsets, which share it. `lengths` are integers that add up
/// to its size, or fractions that add up to 1.
template <Dataset Examples, detail::Number Length>
[[nodiscard]] std::vector<Subset> random_split(Examples dataset, const std::vector<Length>& lengths,
                                               const DrawOptions& options = {}) {
  const auto shared = detail::SharedDataset::of(std::move(dataset));
  std::vector<Subset> subsets;
  for (const Tensor& indices :
       detail::split_indices(shared.size(), {lengths.begin(), lengths.end()}, options)) {
    subsets.emplace_back(shared, indices);
  }
  return subsets;
}

/// The same for lengths in braces: `auto [train, held_out] = random_split(set, {0.9, 0.1})`.
template <Dataset Examples, size_t Count>
[[nodiscard]] std::array<Subset, Count> random_split(Examples dataset,
                                                     const Scalar (&lengths)[Count],
                                                     const DrawOptions& options = {}) {
  const auto shared = detail::SharedDataset::of(std::move(dataset));
  const auto indices = detail::split_indices(shared.size(), {lengths, lengths + Count}, options);
  return [&]<size_t... Part>(std::index_sequence<Part...>) {
    return std::array<Subset, Count>{Subset(shared, indices[Part])...};
  }(std::make_index_sequence<Count>());
}

}  // namespace weft::data
