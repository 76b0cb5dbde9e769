#pragma once

#include <string>
#include <vector>

#include "support/expect.h"
#include "support/source_file.h"

// Reads what make_layers.py recorded.
namespace weft::test {

using Tensors = std::vector<Tensor>;

inline const std::string reference_path = source_file("nn/layers.safetensors");

inline const NamedTensors& reference() {
  static const NamedTensors recorded = load(reference_path);
  return recorded;
}

/// Copies of the tensors named `prefix` and then 0, 1 and so on. Real ones are tracked.
inline Tensors numbered(const std::string& prefix, Device device = Device::cpu()) {
  Tensors found;
  while (reference().contains(prefix + std::to_string(found.size()))) {
    const Tensor x = reference().at(prefix + std::to_string(found.size())).to(device).clone();
    found.push_back(x.requires_grad_(is_floating_point(x.dtype())));
  }
  return found;
}

/// All the elements of the tensors that are present, as one float32 vector.
inline Tensor flat(const Tensors& parts, Device device) {
  Tensors vectors{zeros(0, {.device = device})};
  for (const Tensor& part : parts) {
    if (part.defined()) vectors.push_back(part.flatten().to(float32));
  }
  return cat(vectors);
}

inline void expect_recorded(const Tensor& actual, const std::string& name) {
  if (actual.device().is_meta()) {
    EXPECT_EQ(actual.shape(), reference().at(name).shape()) << name;
  } else {
    EXPECT_CLOSE(actual.detach(), reference().at(name), Tolerance{2e-5, 2e-5}) << name;
  }
}

/// Holds the outputs of a case against PyTorch's, and the gradients that they give `sources`.
inline void expect_recorded(Tensors outputs, const Tensors& sources, const std::string& name) {
  std::erase_if(outputs, [](const Tensor& y) { return !y.defined(); });
  ASSERT_EQ(outputs.size(), numbered(name + "/y").size()) << name;
  for (size_t i = 0; i < outputs.size(); ++i) {
    expect_recorded(outputs[i], name + "/y" + std::to_string(i));
  }
  const Device device = outputs[0].device();
  const Tensor total = flat(outputs, device);
  total.backward(cos(arange(total.numel(), {.device = device})));
  Tensors gradients;
  for (const Tensor& source : sources) gradients.push_back(source.grad());
  expect_recorded(flat(gradients, device), name + "/gradients");
}

}  // namespace weft::test
