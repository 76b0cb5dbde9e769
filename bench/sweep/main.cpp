// weft-sweep: times the cases that peers/sweep.py writes to it, one JSON line in and one out.

#include <functional>
#include <iostream>
#include <map>

#include <nlohmann/json.hpp>

#include "../timing.h"
#include "weft/weft.h"

namespace {

using namespace weft;
using nlohmann::json;
using Tensors = std::vector<Tensor>;
using Numbers = std::vector<int64_t>;

/// The same values and strides as `make_input` in peers/sweep_torch.py.
Tensor make_input(const json& spec, DType dtype) {
  Shape shape;
  for (const int64_t size : spec["shape"]) shape.push_back(size);
  const Tensor positions = arange(empty(shape).numel(), {.dtype = float64}).view(shape);
  const Tensor values = sin(positions * positions * 1e-3 + positions);
  const std::string layout = spec["layout"];
  if (layout == "indices") return (abs(values) * spec["limit"].get<double>()).to(int64);

  Tensor dense = values.to(dtype);
  if (layout == "transposed") return dense.transpose(-1, -2).contiguous().transpose(-1, -2);
  if (layout == "channels_last") return dense.contiguous(MemoryFormat::channels_last);
  if (layout == "sliced") return pad(dense, {1, 2}).narrow(-1, 1, shape.back());
  return dense;
}

Tensor convolve(const Tensors& x, const Numbers& n) {
  return conv2d(x[0], x[1], {}, {.stride = n[0], .padding = n[1], .groups = n[2]});
}

Tensor attend(const Tensors& x, const Numbers& n) {
  return scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = n[0] != 0});
}

using Call = Tensor (*)(const Tensors& x, const Numbers& n);

Call op_named(const std::string& name) {
#define OP(name, ...) \
  {#name, [](const Tensors& x, [[maybe_unused]] const Numbers& n) -> Tensor { return __VA_ARGS__; }}
  static const std::map<std::string, Call> ops{
      OP(add, x[0] + x[1]),
      OP(mul, x[0] * x[1]),
      OP(relu, relu(x[0])),
      OP(exp, exp(x[0])),
      OP(tanh, tanh(x[0])),
      OP(sigmoid, sigmoid(x[0])),
      OP(gelu, gelu(x[0])),
      OP(contiguous, x[0].contiguous()),
      OP(sum, sum(x[0], n[0])),
      OP(amax, amax(x[0], n[0])),
      OP(argmax, argmax(x[0], n[0])),
      OP(var, var(x[0], n[0])),
      OP(cumsum, cumsum(x[0], n[0])),
      OP(softmax, softmax(x[0], n[0])),
      OP(cat, cat(x, n[0])),
      OP(index_select, index_select(x[0], n[0], x[1])),
      OP(layer_norm, layer_norm(x[0], x[1].shape(), x[1], x[2])),
      OP(batch_norm, batch_norm(x[0], {}, {}, x[1], x[2], {.training = true})),
      OP(matmul, matmul(x[0], x[1])),
      OP(linear, linear(x[0], x[1], x[2])),
      OP(conv2d, convolve(x, n)),
      OP(max_pool2d, max_pool2d(x[0], n[0], {.stride = n[1]})),
      OP(attention, attend(x, n)),
  };
#undef OP
  return ops.at(name);
}

json measure(const json& spec) {
  const Device device(spec["device"].get<std::string>());
  const DeviceScope scope(device);
  const Call op = op_named(spec["op"]);
  const Numbers numbers = spec["numbers"];
  const bool backward = spec["backward"];
  Tensors inputs;
  for (const json& input : spec["inputs"]) {
    inputs.push_back(make_input(input, spec["dtype"] == "float64" ? float64 : float32));
    if (backward) inputs.back().requires_grad_();
  }
  const auto step = [&]() -> Tensors {
    const Tensor y = op(inputs, numbers);
    if (!backward) return {y};
    return grad(y, inputs, {.grad_outputs = {y.detach()}});
  };

  double size = 0;
  for (const Tensor& result : step()) size += norm(result.to(float64)).item<double>();
  const double seconds =
      bench::median_seconds([&] { return step().front(); }, device, spec["seconds"]);
  return {{"name", spec["name"]}, {"seconds", seconds}, {"norm", size}};
}

}  // namespace

int main() try {
  for (std::string line; getline(std::cin, line);) {
    std::cout << measure(json::parse(line)) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << "weft-sweep: " << error.what() << '\n';
  return 1;
}
