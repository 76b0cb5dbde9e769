// The real cuDNN plans for a card that is only described to it.

#include "backends/cuda/conv/cudnn_plan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string_view>

namespace weft::cuda::cudnn {
namespace {

Descriptor h100() {
  constexpr std::string_view properties = R"({
    "deviceName": "H100", "deviceVer": 900, "driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0,
    "multiProcessorCount": 132, "smClockRateKHz": 1980000, "memClockRateKHz": 2619000,
    "totalGlobalMem": 85000000000, "l2CacheSize": 52428800, "warpSize": 32,
    "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448,
    "reservedSharedMemoryPerBlock": 1024, "regsPerBlock": 65536, "maxRegistersPerSM": 65536,
    "maxCtasPerSM": 32, "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048,
    "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535],
    "supportCoopLaunch": 1, "isTccDriver": 0})";
  return Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
      .set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::span(properties))
      .finalize();
}

struct Layer {
  [[nodiscard]] Convolution finding(Unknown unknown, DType dtype) const {
    const auto slide = [&](int d, int64_t Size2d::* side) {
      return (x[d] + 2 * (padding.*side) - (dilation.*side) * (weight[d] - 1) - 1) /
                 (stride.*side) +
             1;
    };
    const auto view = [&](const Shape& shape) {
      return View{channels_last_layout(shape, dtype), nullptr, {}};
    };
    return {{{{weight[2], weight[3]}, stride, padding, dilation}, x[1] / weight[1]},
            unknown,
            view(x),
            view(weight),
            view({x[0], weight[0], slide(2, &Size2d::height), slide(3, &Size2d::width)})};
  }

  Shape x;
  Shape weight;
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
};

constexpr Layer wide{{32, 128, 28, 28}, {128, 128, 3, 3}, 1, 1};
constexpr std::array layers{wide,
                            Layer{{100, 1, 28, 28}, {6, 1, 5, 5}},
                            Layer{{100, 6, 12, 12}, {16, 6, 5, 5}},
                            Layer{{16, 3, 128, 128}, {64, 3, 7, 7}, 2, 3},
                            Layer{{8, 128, 56, 56}, {128, 1, 3, 3}, 1, 1},
                            Layer{{2, 6, 17, 19}, {34, 3, 3, 2}, {2, 3}, {1, 0}, {3, 2}},
                            Layer{{1, 1, 1, 1}, {1, 1, 1, 1}}};
constexpr std::array unknowns{Unknown::y, Unknown::x, Unknown::weight};

bool has(const Plan& plan, cudnnBackendNumericalNote_t note) {
  const auto notes = plan.engine.get<cudnnBackendNumericalNote_t>(
      CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  return std::ranges::count(notes, note) > 0;
}

TEST(RealCudnn, HasAnExactAndRepeatablePlanForCommonLayers) {
  for (const Layer& layer : layers) {
    for (const DType dtype : {float16, bfloat16, float32, float64}) {
      for (const Unknown unknown : unknowns) {
        SCOPED_TRACE(testing::Message()
                     << dtype << layer.x << layer.weight << static_cast<int>(unknown));
        const std::optional<Plan> plan = find_plan(h100(), layer.finding(unknown, dtype), {});
        ASSERT_TRUE(plan);
        EXPECT_FALSE(has(*plan, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC));
        EXPECT_FALSE(has(*plan, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS));
        EXPECT_FALSE(has(*plan, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION));
        EXPECT_FALSE(dtype == float32 && has(*plan, CUDNN_NUMERICAL_NOTE_TENSOR_CORE));
      }
    }
  }
}

TEST(RealCudnn, UsesTensorCoresForHalfTypesAndAllowedTf32) {
  for (const Unknown unknown : unknowns) {
    for (const DType dtype : {float16, bfloat16, float32}) {
      const Plan plan =
          find_plan(h100(), wide.finding(unknown, dtype), {.tf32 = dtype == float32}).value();
      EXPECT_TRUE(has(plan, CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) << dtype;
      EXPECT_FALSE(has(plan, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)) << dtype;
    }
  }
}

TEST(RealCudnn, PrefersSomeUnorderedPlansWhenAllowed) {
  EXPECT_TRUE(std::ranges::any_of(layers, [](const Layer& layer) {
    const Plan plan =
        find_plan(h100(), layer.finding(Unknown::weight, float32), {.unordered = true}).value();
    return has(plan, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  }));
}

TEST(RealCudnn, WhatItRefusesIsLeftToTheFallback) {
  constexpr Layer huge{{4096, 64, 128, 128}, {64, 64, 1, 1}};
  EXPECT_FALSE(find_plan(h100(), huge.finding(Unknown::y, float32), {}));
  Convolution mismatched = wide.finding(Unknown::y, float32);
  mismatched.y.shape[2] += 1;
  EXPECT_FALSE(find_plan(h100(), mismatched, {}));
}

}  // namespace
}  // namespace weft::cuda::cudnn
