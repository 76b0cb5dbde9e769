// Every element of the CUDA kernels' results against the CPU's, at the sizes where their plans
// change. Sums are of whole numbers or in one order, so most comparisons are exact.

#include "harness/input.h"
#include "harness/row.h"
#include "support/expect.h"
#include "support/plug_in.h"

namespace weft::test {
namespace {

using Tensors = std::vector<Tensor>;

class CudaKernels : public CudaKernelTest {
 protected:
  /// Runs `op` on each of `samples`, in the harness's notation, on the CPU and on the GPU.
  void expect_as_on_cpu(std::string_view samples, FunctionRef<Tensors(const Tensors&)> op,
                        std::optional<Tolerance> tolerance = {}) const {
    for (const std::string& sample : split(samples, ';')) {
      const auto run_on = [&](Device device) {
        Tensors inputs;
        for (const Input& input : parse_inputs(sample, float32)) {
          inputs.push_back(input.make(inputs.size()).to(device));
        }
        const DeviceScope scope(device);
        manual_seed(7);
        return op(inputs);
      };
      const Tensors expected = run_on(Device::cpu());
      const Tensors actual = run_on(gpu);
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_EQ(actual[i].device(), gpu);
        EXPECT_TRUE(tolerance ? close(actual[i], expected[i], tolerance)
                              : identical(actual[i], expected[i]))
            << "result " << i << " on " << sample;
      }
    }
  }

  const Device gpu = last_gpu();
};

/// `y`, and the gradient of `x` from whole numbers.
Tensors with_gradient(const Tensor& y, const Tensor& x) {
  const Tensor g = Input{y.shape(), y.dtype(), -3, 4, true}.make(9).to(y.device());
  return {y, grad({y}, {x}, {.grad_outputs = {g}})[0]};
}

TEST_F(CudaKernels, ConvertEveryPairOfDtypes) {
  for (const DType from : every_dtype) {
    expect_as_on_cpu("[12,11]:special:" + short_name(from), [](const Tensors& in) {
      Tensors results;
      for (const DType to : every_dtype) {
        results.push_back(in[0].to(to));
        results.push_back(empty({11, 12}, {.dtype = to}).copy_(in[0].transpose(0, 1)));
      }
      return results;
    });
  }
}

TEST_F(CudaKernels, TransposeWholeAndPartTiles) {
  expect_as_on_cpu(
      "[2,64,32]; [3,33,65]:f16; [9,8,70]:u8:0..200; [2,100,9]:f64", [](const Tensors& in) {
        return Tensors{in[0].permute({0, 2, 1}).contiguous(), in[0].permute({2, 1, 0}).contiguous(),
                       flip(in[0].permute({1, 2, 0}), {0, 2}).contiguous()};
      });
}

TEST_F(CudaKernels, MapPackedMisalignedAndBroadcastOperands) {
  expect_as_on_cpu("[70,48] [48]; [70,48]:bf16 [70,1]:bf16; [300,7]:i8 [7]:i64; [9,520]:f64 []:f64",
                   [](const Tensors& in) {
                     const Tensor shifted = in[0].flatten().narrow(0, 1, in[0].numel() - 1);
                     return Tensors{in[0] * in[1],
                                    in[0] < in[1],
                                    -shifted,
                                    shifted.clone().add_(1),
                                    where(in[0] > 0, in[1], 3),
                                    in[0].narrow(1, 0, 5) + 1};
                   });
}

TEST_F(CudaKernels, ReduceInOneOrSeveralPasses) {
  expect_as_on_cpu(
      "[1,300000,1]:whole; [3,40000,2]:whole; [2,3000,40]:whole; [700,3,24]:f16:whole; "
      "[5,16,2048]:i16; [1,70000,1]:f64:whole:with=nan; [3,20001,1]:bool",
      [](const Tensors& in) {
        const Tensor& x = in[0];
        return Tensors{sum(x),     sum(x, 1),        sum(x, {0, 2}), amax(x, {0, 1}),
                       amin(x, 2), argmax(x * 1, 1), argmin(x * 1),  sum(x.narrow(1, 1, 2), 0)};
      });
  // The winner is far from the first part.
  expect_as_on_cpu("[200000]; [30000,3]",
                   [](const Tensors& in) { return Tensors{argmax(in[0], 0), argmin(in[0], 0)}; });
}

TEST_F(CudaKernels, ALongSumStaysAccurate) {
  const Tensor tenth = full({}, 0.1, {.device = gpu});
  EXPECT_CLOSE(mean(tenth.expand(3'000'000)), tenth);
}

TEST_F(CudaKernels, ScanInChunksBothWays) {
  expect_as_on_cpu("[1,150001,1]:whole; [3,5000,2]:f64:whole; [2,5000,9]:whole; [40,129,1]:whole",
                   [](const Tensors& in) {
                     const Tensor& x = in[0].requires_grad_();
                     Tensors results = with_gradient(cumsum(x, 1), x);
                     results.push_back(cumsum(x.detach().to(int32), 1));
                     return results;
                   });
  // A product's gradient is a linear recurrence. With signs alone it is exact.
  expect_as_on_cpu(
      "[1,9000,1]; [2,700,9]; [3,200,1]",
      [](const Tensors& in) {
        const Tensor x = sign(in[0]).requires_grad_();
        return with_gradient(cumprod(x, 1), x);
      },
      Tolerance{});
}

TEST_F(CudaKernels, SortShortAndLongRowsStably) {
  expect_as_on_cpu(
      "[70,3]:whole; [3,513]:special; [2,2048]:i8; [3,2049]:special; [1,4100]:f64:special; "
      "[1,4096]:i64; [1,2100]:bf16:special; [1,2100]:f16:special; [1,2100]:i8:special; "
      "[1,2100]:u8:special; [1,2100]:i16:special",
      [](const Tensors& in) {
        return Tensors{argsort(in[0], 1), argsort(in[0].transpose(0, 1), 0, {.descending = true}),
                       topk(in[0], 2).indices};
      });
}

TEST_F(CudaKernels, ScatterCombinesInTheCpusOrder) {
  expect_as_on_cpu(
      "[7,5] [3000]:i64:0..7 [3000,5]; [400,2]:f64 [2500]:i64:0..400 [2500,2]:f64; "
      "[3,64]:bf16 [90]:i64:0..3 [90,64]:bf16; [5,3]:i32 [99]:i64:0..5 [99,3]:i32",
      [](const Tensors& in) {
        const Tensor spread = in[1].unsqueeze(1).expand(in[2].shape());
        return Tensors{index_add(in[0], 0, in[1], in[2]),
                       scatter_add(in[0], 0, spread.contiguous(), in[2]),
                       scatter(in[0], 0, spread, in[2]), index_select(in[0], 0, in[1])};
      });
}

TEST_F(CudaKernels, UnorderedScatterAddsEveryValue) {
  use_deterministic_algorithms(false);
  expect_as_on_cpu(
      "[7,5]:whole [3000]:i64:0..7 [3000,5]:whole; [7]:f64:whole [99]:i64:0..7 [99]:f64:whole",
      [](const Tensors& in) { return Tensors{index_add(in[0], 0, in[1], in[2])}; });
  use_deterministic_algorithms(true);
}

TEST_F(CudaKernels, NonzeroAcrossChunks) {
  expect_as_on_cpu("[3,50,301]:bool; [5000]:0..1.01:whole",
                   [](const Tensors& in) { return Tensors{nonzero(in[0])}; });
}

TEST_F(CudaKernels, JoinManyPieces) {
  expect_as_on_cpu("[200,3,4]; [5,700,3]:u8:0..200; [3,2,3000]:f64", [](const Tensors& in) {
    Tensors pieces;
    for (int64_t i = 0; i < in[0].size(0); ++i) pieces.push_back(in[0][i]);
    const Tensor whole = cat(pieces, 1);
    pieces[1] = pieces[1].transpose(0, 1).contiguous().transpose(0, 1);
    pieces[2] = pieces[2].to(int16);
    return Tensors{whole, cat(pieces, 0), stack(pieces, 2)};
  });
}

TEST_F(CudaKernels, SoftmaxWithEveryTeam) {
  const auto both_kinds = [](const Tensors& in) {
    const Tensor& x = in[0].requires_grad_();
    return Tensors{with_gradient(softmax(x, 1), x)[1], softmax(x, 1), log_softmax(x, 1)};
  };
  expect_as_on_cpu("[300,3]; [9,128]:with=-inf; [5,1001]; [2,9000]; [2,5,70]; [1,300,40]",
                   both_kinds, Tolerance{1e-5, 1e-7});
  expect_as_on_cpu("[3,2048]:f16; [3,9]:f16", both_kinds, Tolerance{4e-3, 1e-3});
}

TEST_F(CudaKernels, CrossEntropyOfLargeBatches) {
  expect_as_on_cpu(
      "[3000,10] [3000]:i64:0..10:with=-100; [5,5000] [5]:i64:0..5000",
      [](const Tensors& in) {
        const Tensor& logits = in[0].requires_grad_();
        const Tensor loss = cross_entropy(logits, in[1]);
        return Tensors{loss, grad({loss * logits.size(0)}, {logits})[0]};
      },
      Tolerance{4e-6, 4e-7});
}

TEST_F(CudaKernels, ASeedGivesTheCpusDraws) {
  expect_as_on_cpu("[1]; [37]; [2048]; [70001]", [](const Tensors& in) {
    const int64_t count = in[0].numel();
    Tensors draws{randint(-5, int64_t{1} << 40, count), randperm(count)};
    for (const DType dtype : floats) {
      draws.push_back(rand(count, {.dtype = dtype, .low = -1.3, .high = 2.9}));
    }
    return draws;
  });
}

TEST_F(CudaKernels, MultinomialNeverDrawsAWeightOfZero) {
  expect_as_on_cpu("[2,5000]:0..1:with=0; [3,4]:0.5..1", [](const Tensors& in) {
    return Tensors{multinomial(in[0], 3000, {.replacement = true})};
  });
}

/// Two steps on more parameters than a launch's own table holds, in mixed dtypes and layouts.
template <class Optimizer, class Options>
Tensors two_steps(const Tensor& values, const Options& options) {
  Tensors parameters;
  for (int64_t i = 0; i < 80; ++i) {
    const Tensor rows = values.narrow(0, 0, i % 9 == 0 ? 70 : i % 7);
    parameters.push_back(rows.to(i % 8 == 3 ? float64 : float32).clone().requires_grad_());
  }
  Optimizer optimizer(parameters, options);
  for (int step = 1; step <= 2; ++step) {
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Tensor g = parameters[i].detach() * step + 3;
      parameters[i].set_grad(i % 2 == 0 ? g : g.transpose(0, 1).contiguous().transpose(0, 1));
    }
    optimizer.step();
  }
  for (Tensor& parameter : parameters) parameter = parameter.detach().flatten().to(float32);
  return {cat(parameters)};
}

TEST_F(CudaKernels, OptimisersUpdateManyParameters) {
  using namespace optim;
  const auto expect_steps = [&]<class Optimizer>(const auto& options) {
    expect_as_on_cpu(
        "[70,31]", [&](const Tensors& in) { return two_steps<Optimizer>(in[0], options); },
        tolerance_of(float32));
  };
  expect_steps.operator()<SGD>(SGDOptions{.lr = 0.1});
  expect_steps.operator()<SGD>(
      SGDOptions{.lr = 0.1, .momentum = 0.9, .weight_decay = 0.1, .nesterov = true});
  expect_steps.operator()<Adam>(AdamOptions{.lr = 0.1, .weight_decay = 0.1});
  for (const double momentum : {0.0, 0.9}) {
    for (const bool centered : {false, true}) {
      expect_steps.operator()<RMSprop>(
          RMSpropOptions{.weight_decay = 0.1, .momentum = momentum, .centered = centered});
    }
  }
}

TEST_F(CudaKernels, OffsetsPassFourGigaelements) {
  constexpr int64_t pitch = (int64_t{1} << 31) + 16;
  const Tensor huge = sparsely_used({3, pitch}, uint8, gpu);
  const Tensor values = example("[3,40]:u8:0..50");
  const Tensor x = huge.narrow(1, pitch - 40, 40).copy_(values.to(gpu));
  const Tensor rows = tensor({2, 0, 2});
  EXPECT_IDENTICAL(x + 1, values + 1);
  EXPECT_IDENTICAL(sum(x, 0), sum(values, 0));
  EXPECT_IDENTICAL(argsort(x, 0), argsort(values, 0));
  EXPECT_IDENTICAL(index_select(x, 0, rows.to(gpu)), index_select(values, 0, rows));

  const Tensor index = example("[3,40]:i64:0..3");
  x.set({index.to(gpu), arange(40, {.device = gpu})}, values.to(gpu));
  values.set({index, arange(40)}, values.clone());
  EXPECT_IDENTICAL(x, values);
}

TEST_F(CudaKernels, CountsPassTwoGigaelements) {
  if (uses_emulator() && secure_getenv("WEFT_HUGE_TESTS") == nullptr) {
    GTEST_SKIP() << "the emulator takes 2 GiB and a minute; set WEFT_HUGE_TESTS=1 to run it";
  }
  constexpr int64_t count = (int64_t{1} << 31) + 43;
  const Tensor x = sparsely_used({count}, uint8, gpu).fill_(1);
  x[count - 2].fill_(9);
  EXPECT_EQ(argmax(x).item<int64_t>(), count - 2);
  EXPECT_EQ(sum(x).item<int64_t>(), count + 8);
}

}  // namespace
}  // namespace weft::test
