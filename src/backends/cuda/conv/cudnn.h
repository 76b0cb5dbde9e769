#pragma once

// cuDNN's graph API, in which everything is a descriptor with attributes.

#include <cudnn_graph.h>

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

namespace weft::cuda::cudnn {

/// Thrown when cuDNN turns a problem down. Any other failure is a `DeviceError`.
struct Refusal {};

/// A handle for the current device, which launches on `stream`.
[[nodiscard]] cudnnHandle_t create_handle(cudaStream_t stream);

class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t kind);

  template <class T>
  Descriptor& set(Name name, Type type, std::span<const T> values) {
    return set_values(name, type, values.data(), std::ssize(values));
  }
  template <class T>
  Descriptor& set(Name name, Type type, T value) {
    return set_values(name, type, &value, 1);
  }
  Descriptor& set(Name name, std::initializer_list<int64_t> values) {
    return set_values(name, CUDNN_TYPE_INT64, values.begin(), std::ssize(values));
  }
  /// Keeps `part` alive, since cuDNN does not promise to copy it.
  Descriptor& set(Name name, const Descriptor& part);
  Descriptor& finalize();

  /// Up to `most` of an attribute's values.
  template <class T>
  [[nodiscard]] std::vector<T> get(Name name, Type type, int64_t most) const {
    std::vector<T> values(most);
    values.resize(get_values(name, type, values.data(), most));
    return values;
  }
  /// An attribute whose values are descriptors of this `kind`.
  [[nodiscard]] std::vector<Descriptor> parts(Name name, cudnnBackendDescriptorType_t kind,
                                              int64_t most) const;
  [[nodiscard]] int64_t count_parts(Name name) const;

  /// For an execution plan.
  void execute(cudnnHandle_t handle, const Descriptor& variant_pack) const;

 private:
  Descriptor& set_values(Name name, Type type, const void* values, int64_t count);
  int64_t get_values(Name name, Type type, void* values, int64_t most) const;

  /// Before `raw_`, so that they outlive it.
  std::vector<Descriptor> kept_;
  std::shared_ptr<void> raw_;
};

}  // namespace weft::cuda::cudnn
