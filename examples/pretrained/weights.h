#pragma once

#include <weft/weft.h>

#include <filesystem>
#include <string>
#include <utility>

#include "common/message.h"

namespace examples {

/// The weights in a folder from Hugging Face, whether in one file or in shards.
[[nodiscard]] inline weft::NamedTensors load_weights(const std::string& folder) {
  for (const char* const name : {"/model.safetensors", "/model.safetensors.index.json",
                                 "/pytorch_model.bin", "/pytorch_model.bin.index.json"}) {
    if (std::filesystem::exists(folder + name)) return weft::load(folder + name);
  }
  fail(folder, " has no model.safetensors or pytorch_model.bin, nor an index of their shards");
}

/// A network for inference. It is built on the meta device, so no time goes on random weights.
template <class Network, class Config>
[[nodiscard]] Network frozen_network(const Config& config, const weft::NamedTensors& weights,
                                     weft::Device device, weft::DType dtype = weft::float32) {
  Network network = [&] {
    const weft::DeviceScope scope(weft::Device::meta());
    return Network(config);
  }();
  network.to(dtype);
  network.load_state_dict(weights);
  network.to(device);
  network.freeze();
  return network;
}

}  // namespace examples
