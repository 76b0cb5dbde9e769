#include "backends/cuda/conv/cudnn_plan.h"

#include <algorithm>
#include <array>

#include "core/dtype.h"

namespace weft::cuda::cudnn {
namespace {

using Name = Descriptor::Name;

// The numbers by which a plan knows its tensors.
constexpr int64_t x_id = 1;
constexpr int64_t weight_id = 2;
constexpr int64_t y_id = 3;

/// Each kind of operation has its own names for the same attributes.
struct OperationNames {
  cudnnBackendDescriptorType_t kind;
  Name alpha, beta, window, x, weight, y;
};

OperationNames names_of(Unknown unknown) {
  if (unknown == Unknown::y) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y};
  }
  if (unknown == Unknown::x) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY};
  }
  return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY};
}

cudnnDataType_t type_of(DType dtype) {
  if (is_half(dtype)) return dtype == float16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
  return dtype == float32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE;
}

Descriptor tensor_of(const Layout& layout, int64_t id) {
  const Shape& shape = layout.shape;
  // cuDNN tells the memory order from every stride, even that of a dimension of size 1.
  const int64_t row = shape[3] * shape[1];
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type_of(layout.dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, {shape[0], shape[1], shape[2], shape[3]})
      .set(CUDNN_ATTR_TENSOR_STRIDES, {shape[2] * row, 1, row, shape[1]})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
      .finalize();
}

/// There is no attribute for the groups: cuDNN divides the channels of `x` by those of `weight`.
Descriptor window_of(const kernel::Window& window, DType dtype) {
  const auto& [size, stride, padding, dilation] = window;
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, type_of(compute_dtype(dtype)))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {stride.height, stride.width})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {padding.height, padding.width})
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {padding.height, padding.width})
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {dilation.height, dilation.width})
      .finalize();
}

Descriptor graph_of(const Card& card, const Convolution& convolution) {
  const DType dtype = convolution.x.dtype;
  const OperationNames names = names_of(convolution.unknown);
  Descriptor operation(names.kind);
  if (dtype == float64) {
    operation.set(names.alpha, CUDNN_TYPE_DOUBLE, 1.0).set(names.beta, CUDNN_TYPE_DOUBLE, 0.0);
  } else {
    operation.set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F).set(names.beta, CUDNN_TYPE_FLOAT, 0.0F);
  }
  operation.set(names.window, window_of(convolution.window, dtype))
      .set(names.x, tensor_of(convolution.x, x_id))
      .set(names.weight, tensor_of(convolution.weight, weight_id))
      .set(names.y, tensor_of(convolution.y, y_id))
      .finalize();

  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  if (const auto* const handle = std::get_if<cudnnHandle_t>(&card)) {
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, *handle);
  }
  return graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation).finalize();
}

/// Engines with their settings, the likely fastest first.
std::vector<Descriptor> suggestions(const Card& card, const Convolution& convolution,
                                    cudnnBackendHeurMode_t mode) try {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  if (const auto* const properties = std::get_if<Descriptor>(&card)) {
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *properties);
  }
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph_of(card, convolution))
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
      .finalize();
  return heuristics.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                          heuristics.count_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS));
} catch (const Refusal&) {
  return {};
}

bool is_allowed(cudnnBackendNumericalNote_t note, DType dtype, Liberties liberties) {
  switch (note) {
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return dtype != float32 || liberties.tf32;
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC: return liberties.unordered;
    // All of these lose digits that the dtype has.
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
    case CUDNN_NUMERICAL_NOTE_FFT:
    case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6:
    case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13: return false;
    default: return true;
  }
}

bool is_allowed(const Descriptor& engine, DType dtype, Liberties liberties) {
  // Room for the notes that later versions add.
  constexpr int most_notes = 32;
  const auto numerics = engine.get<cudnnBackendNumericalNote_t>(
      CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, most_notes);
  const auto behaviour = engine.get<cudnnBackendBehaviorNote_t>(
      CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, most_notes);
  // Compiling takes seconds, and a library that may not be there.
  return std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0 &&
         std::ranges::all_of(numerics,
                             [&](auto note) { return is_allowed(note, dtype, liberties); });
}

/// Enough to reorder and pad every tensor, which is how several engines work.
int64_t most_workspace_bytes(const Convolution& convolution) {
  const int64_t elements =
      convolution.x.numel() + convolution.weight.numel() + convolution.y.numel();
  return (int64_t{256} << 20) + 2 * elements * element_size(convolution.x.dtype);
}

std::optional<Plan> plan_of(const Card& card, const Convolution& convolution,
                            const Descriptor& suggestion, Liberties liberties) try {
  const Descriptor engine =
      suggestion.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  if (!is_allowed(engine, convolution.x.dtype, liberties)) return std::nullopt;

  Descriptor execution(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  if (const auto* const handle = std::get_if<cudnnHandle_t>(&card)) {
    execution.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, *handle);
  } else {
    execution.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, std::get<Descriptor>(card));
  }
  execution.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, suggestion).finalize();
  const int64_t bytes =
      execution.get<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
  if (bytes > most_workspace_bytes(convolution)) return std::nullopt;
  return Plan{engine, execution, bytes};
} catch (const Refusal&) {
  return std::nullopt;
}

/// Past 32 bits, not every engine knows that it cannot cope.
bool fits_32_bits(const Convolution& convolution) {
  return std::max({convolution.x.numel(), convolution.weight.numel(), convolution.y.numel(),
                   convolution.reach()}) <= INT32_MAX;
}

}  // namespace

std::optional<Plan> find_plan(const Card& card, const Convolution& convolution,
                              Liberties liberties) {
  if (!fits_32_bits(convolution)) return std::nullopt;
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (const Descriptor& suggestion : suggestions(card, convolution, mode)) {
      if (auto plan = plan_of(card, convolution, suggestion, liberties)) return plan;
    }
  }
  return std::nullopt;
}

bool execute(cudnnHandle_t handle, const Plan& plan, const Convolution& convolution,
             void* workspace) try {
  const std::array<void*, 3> addresses{convolution.x.data, convolution.weight.data,
                                       convolution.y.data};
  plan.execution.execute(handle,
                         Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                             .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {x_id, weight_id, y_id})
                             .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                                  std::span<void* const>(addresses))
                             .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
                             .finalize());
  return true;
} catch (const Refusal&) {
  return false;
}

}  // namespace weft::cuda::cudnn
