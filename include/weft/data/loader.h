#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "weft/core/random.h"
#include "weft/core/tensor.h"

namespace weft::data {

/// `size()` counts the examples. `get(indices)` takes a contiguous int64 vector on the CPU, and
/// returns one batched tensor per field.
template <class T>
concept Dataset = requires(T dataset, const Tensor& indices) {
  { dataset.size() } -> std::convertible_to<int64_t>;
  { dataset.get(indices) } -> std::convertible_to<std::vector<Tensor>>;
};

struct LoaderOptions {
  detail::ByName _{};
  bool shuffle = false;            ///< Draws a new order for each epoch.
  bool drop_last = false;          ///< Leaves out a last batch that is not full.
  std::optional<Device> device{};  ///< Moves each batch there. `DeviceScope` does not.
};

/// Cuts a data set into batches. Each loop over it is one epoch:
///
///     for (const auto& batch : loader) train(batch[0], batch[1]);
///
/// It takes a seed from the default generator when it is built, so `manual_seed` decides its
/// orders, and later draws elsewhere do not.
class WEFT_API Loader {
 public:
  struct End {};

  class WEFT_API Iterator {
   public:
    using value_type = std::vector<Tensor>;
    using difference_type = std::ptrdiff_t;

    [[nodiscard]] const std::vector<Tensor>& operator*() const { return batch_; }
    Iterator& operator++();
    void operator++(int) { ++*this; }
    [[nodiscard]] bool operator==(End /*end*/) const { return position_ >= count_; }

   private:
    friend class Loader;

    explicit Iterator(Loader& loader);
    void fetch();

    Loader* loader_;
    Tensor order_;
    int64_t count_;
    int64_t position_ = 0;
    std::vector<Tensor> batch_;
  };

  template <Dataset Examples>
  Loader(Examples dataset, int64_t batch_size, const LoaderOptions& options = {})
      : Loader(std::unique_ptr<Source>(new SourceOf<Examples>(std::move(dataset))), batch_size,
               options) {}

  /// Batches in an epoch.
  [[nodiscard]] int64_t size() const;

  /// Starts an epoch.
  [[nodiscard]] Iterator begin() { return Iterator(*this); }
  [[nodiscard]] static End end() { return {}; }

 private:
  struct Source {
    virtual ~Source() = default;
    virtual int64_t size() = 0;
    virtual std::vector<Tensor> get(const Tensor& indices) = 0;
  };

  template <class Examples>
  struct SourceOf final : Source {
    explicit SourceOf(Examples examples) : dataset(std::move(examples)) {}
    int64_t size() override { return static_cast<int64_t>(dataset.size()); }
    std::vector<Tensor> get(const Tensor& indices) override { return dataset.get(indices); }

    Examples dataset;
  };

  Loader(std::unique_ptr<Source> source, int64_t batch_size, const LoaderOptions& options);

  std::unique_ptr<Source> source_;
  int64_t batch_size_;
  LoaderOptions options_;
  Generator generator_;
};

}  // namespace weft::data
