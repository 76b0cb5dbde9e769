// cuDNN's graph API on the CPU's convolution, which learns all that it knows from the descriptors.
// So that the fallback runs too, there is no plan for a batch of 3, and that for a batch of 5 is
// turned down only when it is run.

#include <cudnn_graph.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/dtype.h"
#include "dispatch/backend.h"
#include "emulator/libraries.h"
#include "emulator/streams.h"

// NOLINTBEGIN(readability-identifier-naming): this is cuDNN's name.
struct cudnnContext {
  int device;
  cudaStream_t stream = nullptr;
};
// NOLINTEND(readability-identifier-naming)

namespace weft::emulator {
namespace {

using Name = cudnnBackendAttributeName_t;
using Type = cudnnBackendAttributeType_t;
using Note = cudnnBackendNumericalNote_t;

/// The one note of each engine that the heuristics suggest, in order.
constexpr std::array engines{
    CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC,
    CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP};
constexpr int64_t workspace_bytes = 512;

size_t size_of(Type type) {
  constexpr std::array wide{CUDNN_TYPE_HANDLE, CUDNN_TYPE_INT64, CUDNN_TYPE_DOUBLE,
                            CUDNN_TYPE_VOID_PTR, CUDNN_TYPE_BACKEND_DESCRIPTOR};
  return std::ranges::count(wide, type) > 0 ? 8 : 4;
}

struct Descriptor {
  template <class T>
  [[nodiscard]] T get(int name, Type type, size_t i = 0) const {
    const auto found = attributes.find({name, type});
    require(found != attributes.end() && found->second.size() >= (i + 1) * sizeof(T),
            "a cuDNN attribute is missing, or of the wrong type");
    T value;
    std::memcpy(&value, found->second.data() + i * sizeof(T), sizeof(T));
    return value;
  }
  [[nodiscard]] int64_t number(int name, size_t i = 0) const {
    return get<int64_t>(name, CUDNN_TYPE_INT64, i);
  }
  [[nodiscard]] Size2d pair(int name) const { return {number(name, 0), number(name, 1)}; }
  [[nodiscard]] const Descriptor& part(int name) const {
    const auto* const found = get<const Descriptor*>(name, CUDNN_TYPE_BACKEND_DESCRIPTOR);
    require(found->finalized, "a cuDNN descriptor was used before it was finalized");
    return *found;
  }

  cudnnBackendDescriptorType_t kind;
  std::map<std::pair<int, Type>, std::vector<char>> attributes{};
  bool finalized = false;
  // Of an engine, and of its configuration.
  Note note{};
  const Descriptor* graph = nullptr;
};

DType dtype_for(cudnnDataType_t type) {
  if (type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16)
    return type == CUDNN_DATA_HALF ? float16 : bfloat16;
  require(type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_DOUBLE,
          "cuDNN got a type that is not real");
  return type == CUDNN_DATA_FLOAT ? float32 : float64;
}

/// With its address, if there is a variant pack.
View view_of(const Descriptor& tensor, const Descriptor* pack) {
  View view;
  view.dtype =
      dtype_for(tensor.get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE));
  for (int d = 0; d < 4; ++d) {
    view.shape.push_back(tensor.number(CUDNN_ATTR_TENSOR_DIMENSIONS, d));
    view.strides.push_back(tensor.number(CUDNN_ATTR_TENSOR_STRIDES, d));
    require(view.shape[d] > 0 && view.strides[d] > 0, "a cuDNN tensor is empty or expanded");
  }
  require(view.is_dense() && view.numel() <= INT32_MAX, "a cuDNN tensor has gaps, or is too large");
  if (pack == nullptr) return view;

  size_t i = 0;
  while (pack->number(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, i) !=
         tensor.number(CUDNN_ATTR_TENSOR_UNIQUE_ID))
    ++i;
  view.data = pack->get<std::byte*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, i);
  require(is_aligned(view.data, tensor.number(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)),
          "a tensor is less aligned than cuDNN was told");
  return view;
}

class Convolution {
 public:
  Convolution(const Descriptor& graph, const Descriptor* pack) {
    const Descriptor& op = graph.part(CUDNN_ATTR_OPERATIONGRAPH_OPS);
    kind_ = op.kind;
    // Each kind's attributes are alpha, beta, the window, the weight, x and y, in this order.
    int first = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA;
    if (kind_ == finds_x) first = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA;
    if (kind_ == finds_weight) first = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA;
    weight_ = view_of(op.part(first + 3), pack);
    x_ = view_of(op.part(first + 4), pack);
    y_ = view_of(op.part(first + 5), pack);
    const auto factor = [&](int name) {
      return x_.dtype == float64 ? op.get<double>(name, CUDNN_TYPE_DOUBLE)
                                 : op.get<float>(name, CUDNN_TYPE_FLOAT);
    };
    require(factor(first) == 1 && factor(first + 1) == 0, "cuDNN was told to scale or to add");
    read_window(op.part(first + 2));
  }

  [[nodiscard]] int64_t batch() const { return x_.shape[0]; }

  void run(Note note) const {
    std::array<View, 2> inputs{kind_ == finds_x || kind_ == finds_weight ? y_ : x_,
                               kind_ == finds_weight ? x_ : weight_};
    std::array<std::vector<float>, 2> rounded;
    for (size_t i = 0;
         i < inputs.size() && note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && x_.dtype == float32;
         ++i) {
      rounded[i].resize(inputs[i].numel());
      std::transform(inputs[i].as<float>(), inputs[i].as<float>() + inputs[i].numel(),
                     rounded[i].begin(), as_tf32);
      inputs[i].data = reinterpret_cast<std::byte*>(rounded[i].data());
    }
    Kernel kernel = conv_;
    const View* result = &y_;
    if (kind_ == finds_x)
      std::tie(kernel, result) = std::pair(kernel::Conv2dInputGradient{conv_}, &x_);
    if (kind_ == finds_weight)
      std::tie(kernel, result) = std::pair(kernel::Conv2dWeightGradient{conv_}, &weight_);
    const std::array<const View*, 2> sources{&inputs[0], &inputs[1]};
    cpu_backend().launch(Device::cpu(), kernel, {sources}, {std::span(&result, 1)});

    // Another order of the sums changes a last bit.
    static unsigned unordered_runs = 0;
    if (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)
      *result->data ^= static_cast<std::byte>(++unordered_runs % 2);
  }

 private:
  static constexpr auto finds_x = CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR;
  static constexpr auto finds_weight =
      CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR;

  void read_window(const Descriptor& window) {
    conv_ = {{{weight_.shape[2], weight_.shape[3]},
              window.pair(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
              window.pair(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
              window.pair(CUDNN_ATTR_CONVOLUTION_DILATIONS)},
             x_.shape[1] / weight_.shape[1]};
    require(window.number(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS) == 2 &&
                window.pair(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS) == conv_.window.padding &&
                window.get<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE,
                                                   CUDNN_TYPE_CONVOLUTION_MODE) ==
                    CUDNN_CROSS_CORRELATION,
            "cuDNN was asked for another kind of convolution");
    require(
        dtype_for(window.get<cudnnDataType_t>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE,
                                              CUDNN_TYPE_DATA_TYPE)) == compute_dtype(x_.dtype) &&
            x_.dtype == weight_.dtype && x_.dtype == y_.dtype,
        "a convolution's types do not agree");
    const auto slide = [&](int dim, int64_t Size2d::* side) {
      const auto& [size, stride, padding, dilation] = conv_.window;
      return (x_.shape[dim] + 2 * (padding.*side) - (dilation.*side) * (size.*side - 1) - 1) /
                 (stride.*side) +
             1;
    };
    require(y_.shape == Shape{x_.shape[0], weight_.shape[0], slide(2, &Size2d::height),
                              slide(3, &Size2d::width)},
            "a convolution's sizes do not agree");
  }

  cudnnBackendDescriptorType_t kind_;
  kernel::Conv2d conv_{{1, 1, 0, 1}, 1};
  View x_;
  View weight_;
  View y_;
};

/// Fills in the descriptors that the caller has created, and returns how many there are.
int64_t suggest(const Descriptor& heuristics, std::span<Descriptor*> configurations) {
  const Descriptor& graph = heuristics.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
  if (Convolution(graph, nullptr).batch() == 3) return 0;
  for (size_t i = 0; i < std::min(configurations.size(), engines.size()); ++i) {
    *configurations[i] = {configurations[i]->kind, {}, true, engines[i], &graph};
  }
  return engines.size();
}

}  // namespace

Symbols cudnn_symbols() {
  return {WEFT_SYMBOL(cudnnGetErrorString),
          WEFT_SYMBOL(cudnnGetLastErrorString),
          WEFT_SYMBOL(cudnnCreate),
          WEFT_SYMBOL(cudnnSetStream),
          WEFT_SYMBOL(cudnnBackendCreateDescriptor),
          WEFT_SYMBOL(cudnnBackendDestroyDescriptor),
          WEFT_SYMBOL(cudnnBackendSetAttribute),
          WEFT_SYMBOL(cudnnBackendGetAttribute),
          WEFT_SYMBOL(cudnnBackendFinalize),
          WEFT_SYMBOL(cudnnBackendExecute)};
}

}  // namespace weft::emulator

using namespace weft::emulator;

// NOLINTBEGIN(readability-identifier-naming): these are cuDNN's names.

const char* cudnnGetErrorString(cudnnStatus_t /*status*/) { return "the emulator's refusal"; }

void cudnnGetLastErrorString(char* message, size_t /*max_size*/) { *message = '\0'; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext{current_device()};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t* descriptor) {
  *descriptor = new Descriptor{descriptorType};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  delete static_cast<Descriptor*>(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, Name attributeName,
                                       Type attributeType, int64_t elementCount,
                                       const void* arrayOfElements) {
  auto& own = *static_cast<Descriptor*>(descriptor);
  require(!own.finalized, "a cuDNN descriptor was changed after it was finalized");
  const auto* const bytes = static_cast<const char*>(arrayOfElements);
  own.attributes[{attributeName, attributeType}].assign(
      bytes, bytes + elementCount * size_of(attributeType));
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  static_cast<Descriptor*>(descriptor)->finalized = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, Name attributeName,
                                       Type /*attributeType*/, int64_t requestedElementCount,
                                       int64_t* elementCount, void* arrayOfElements) {
  const auto& own = *static_cast<Descriptor*>(descriptor);
  require(own.finalized, "a cuDNN descriptor was read before it was finalized");
  auto** const parts = static_cast<Descriptor**>(arrayOfElements);
  *elementCount = 1;
  switch (attributeName) {
    case CUDNN_ATTR_ENGINEHEUR_RESULTS:
      *elementCount = suggest(own, std::span(parts, requestedElementCount));
      break;
    case CUDNN_ATTR_ENGINECFG_ENGINE: **parts = own; break;
    case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE: *static_cast<Note*>(arrayOfElements) = own.note; break;
    case CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE: *elementCount = 0; break;
    case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
      *static_cast<int64_t*>(arrayOfElements) = workspace_bytes;
      break;
    default: return CUDNN_STATUS_INTERNAL_ERROR;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
  const auto& plan = *static_cast<Descriptor*>(executionPlan);
  const auto& pack = *static_cast<Descriptor*>(variantPack);
  const Descriptor& engine = plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
  require(plan.finalized && pack.finalized, "cuDNN ran a descriptor that was not finalized");
  require(
      handle->device == current_device() &&
          plan.get<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE) == handle &&
          engine.graph->get<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE) ==
              handle,
      "cuDNN's plan is another device's");
  require(engine.note != CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS,
          "cuDNN was allowed to narrow its inputs");
  const Convolution convolution(*engine.graph, &pack);
  if (convolution.batch() == 5) return CUDNN_STATUS_NOT_SUPPORTED;

  auto* const workspace = pack.get<char*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR);
  const cudaError_t status = queue(handle->stream, [=, note = engine.note] {
    std::fill_n(workspace, workspace_bytes, 0);
    convolution.run(note);
  });
  return status == cudaSuccess ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
}

// NOLINTEND(readability-identifier-naming)
