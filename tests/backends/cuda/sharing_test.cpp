// Memory that Weft shares with the host program: pinned, or on a GPU and in the program's streams.

#include <dlfcn.h>

#include <thread>

#include "support/expect.h"
#include "support/plug_in.h"

namespace weft::test {
namespace {

class CudaPinned : public testing::Test {
 protected:
  void SetUp() override { SKIP_ON_STAND_IN(); }

  const Device gpu = last_gpu();
};

TEST_F(CudaPinned, KeepsValuesLayoutAndHistory) {
  const Tensor x = rand({2, 3}, {.requires_grad = true});
  const Tensor pinned = pin_memory(x.transpose(0, 1));
  EXPECT_IDENTICAL(pinned, x.transpose(0, 1));
  EXPECT_EQ(pinned.strides(), (Strides{1, 3}));
  EXPECT_TRUE(is_pinned(pinned) && is_pinned(pinned[1]) && is_pinned(pin_memory(empty(0))));
  EXPECT_FALSE(is_pinned(x) || is_pinned(pinned.clone()) || is_pinned(pinned.to(gpu)));
  EXPECT_EQ(pin_memory(pinned).data<float>(), pinned.data<float>());
  sum(pinned.to(gpu) * 2).backward();
  EXPECT_IDENTICAL(x.grad(), full({2, 3}, 2.0));
}

TEST_F(CudaPinned, AWriteThroughTheTensorWaitsForItsUploads) {
  Tensor pinned = pin_memory(full({2, 1000}, 1.0));
  const Tensor first = pinned[1].to(gpu);
  pinned.fill_(2);
  const Tensor second = pinned[1].to(Device::cuda(0));
  std::ranges::fill(pinned.span<float>(), 3);
  const Tensor third = pinned[1].to(gpu);
  // Nor does an op take it over as a dying temporary.
  EXPECT_FALSE(is_pinned(std::move(pinned) + 1));
  EXPECT_IDENTICAL(first, full(1000, 1.0));
  EXPECT_IDENTICAL(second, full(1000, 2.0));
  EXPECT_IDENTICAL(third, full(1000, 3.0));
}

TEST_F(CudaPinned, AnUploadReadsItInPlaceAndLater) {
  if (!uses_emulator()) GTEST_SKIP() << "on a card, the write would race with the upload";
  Tensor pinned = pin_memory(zeros(1));
  auto* const element = pinned.data<float>();
  const Tensor uploaded = pinned.to(gpu);
  *element = 1;
  EXPECT_EQ(uploaded.item<float>(), 1);
}

TEST_F(CudaPinned, ABlockIsReusedOnlyAfterItsUploads) {
  empty_cache(gpu);
  const void* first_block = nullptr;
  Tensor uploaded;
  {
    const Tensor pinned = pin_memory(full(5000, 1.0));
    first_block = pinned.data<float>();
    uploaded = pinned.to(gpu);
  }
  Tensor second = pin_memory(full(5000, 2.0));
  EXPECT_IDENTICAL(uploaded, full(5000, 1.0));
  const Tensor third = pin_memory(full(5000, 3.0));
  EXPECT_TRUE(second.data<float>() == first_block || third.data<float>() == first_block);
}

TEST(CudaMisuse, IsRefused) {
  EXPECT_FAILS(pin_memory(ones(1, {.device = Device::cuda()})), DeviceError, "pin_memory",
               "cuda:0");
  EXPECT_FAILS(cuda_stream(Device::cpu()), DeviceError, "cuda_stream", "cpu");
  EXPECT_FAILS(wait_for_stream(Device::meta(), nullptr), DeviceError, "wait_for_stream", "meta");
  EXPECT_FAILS(make_stream_wait(nullptr, Device::cuda(200)), DeviceError, "cuda:200");
  float value = 0;
  EXPECT_FAILS(borrow(&value, 1, {.stream = nullptr}), DeviceError, "borrow", "stream", "cpu");
}

/// A host program with a CUDA runtime of its own, which works in the first GPU's default stream.
class CudaHostProgram : public testing::Test {
 protected:
  static constexpr int64_t size = 1000;

  void SetUp() override {
    SKIP_ON_STAND_IN();
    if (find("cudaSetDevice") == nullptr) GTEST_SKIP() << "libcudart.so.13 was not found";
    call("cudaSetDevice", 0);
    memory = zeros(size, {.dtype = uint8, .device = gpu});
    data = memory.data<uint8_t>();
    synchronize(gpu);
  }

  static void* find(const char* name) {
    if (uses_emulator()) return emulated_function(name);
    const bool is_runtimes = std::string_view(name).starts_with("cuda");
    void* const library = dlopen(is_runtimes ? "libcudart.so.13" : "libcuda.so.1", RTLD_NOW);
    return library != nullptr ? dlsym(library, name) : nullptr;
  }
  template <class... Arguments>
  static void call(const char* name, Arguments... arguments) {
    EXPECT_EQ(reinterpret_cast<int (*)(Arguments...)>(find(name))(arguments...), 0) << name;
  }

  void write(int value, CudaStream stream = nullptr) const {
    call("cudaMemsetAsync", data, value, size_t{size}, stream);
  }
  static void finish() { call("cudaStreamSynchronize", CudaStream()); }
  static Tensor all(int value) { return full(size, value, {.dtype = uint8}); }

  const Device gpu = Device::cuda(0);
  Tensor memory;
  void* data = nullptr;
};

TEST_F(CudaHostProgram, MayJoinWeftsStream) {
  memory.fill_(1);
  const Tensor before = memory.clone();
  write(2, cuda_stream(gpu));
  EXPECT_IDENTICAL(memory + before, all(3));
}

TEST_F(CudaHostProgram, OrdersItsStreamWithWefts) {
  write(1);
  wait_for_stream(gpu, nullptr);
  const Tensor doubled = memory * 2;
  make_stream_wait(nullptr, gpu);
  write(7);
  finish();
  EXPECT_IDENTICAL(doubled, all(2));
}

TEST_F(CudaHostProgram, ABorrowWithAStreamIsOrderedAtBothEnds) {
  write(1);
  const Tensor doubled =
      borrow(data, uint8, size, {.device = gpu, .deleter = [&] { write(7); }, .stream = nullptr}) *
      2;
  finish();
  EXPECT_IDENTICAL(doubled, all(2));
  EXPECT_IDENTICAL(memory, all(7));
}

TEST_F(CudaHostProgram, ABorrowWithNoStreamIsGivenBackIdle) {
  one_hot(tensor({5}, {.device = gpu}), 2);
  const Tensor next = borrow(data, uint8, size, {.device = gpu}) + 1;
  write(7);
  finish();
  // That wait could not throw, so it left the error for one that can.
  EXPECT_FAILS(synchronize(gpu), IndexError, "one_hot");
  EXPECT_IDENTICAL(next, all(1));
}

TEST_F(CudaHostProgram, KeepsItsCurrentDevice) {
  SKIP_UNLESS_TWO_GPUS();
  EXPECT_EQ(sum(ones(3, {.device = Device::cuda(1)})).item<float>(), 3);
  int current = -1;
  call("cudaGetDevice", &current);
  EXPECT_EQ(current, 0);
}

TEST_F(CudaHostProgram, MayWorkInAContextOfItsOwn) {
  void* own = nullptr;
  call("cuCtxCreate_v4", &own, nullptr, 0U, 0);
  CudaStream stream = nullptr;
  constexpr unsigned non_blocking = 1;
  call("cudaStreamCreateWithFlags", &stream, non_blocking);

  for (const Device device : {gpu, last_gpu()}) {
    const Tensor x = pin_memory(ones({2, 2})).to(device);
    EXPECT_IDENTICAL(matmul(x, x), full({2, 2}, 2.0));
  }
  // Memory that both contexts can reach.
  Tensor shared = pin_memory(all(0));
  data = shared.data<uint8_t>();
  const Tensor seen_by_gpu = borrow(data, uint8, size, {.device = gpu});
  write(1, stream);
  wait_for_stream(gpu, stream);
  const Tensor doubled = seen_by_gpu * 2;
  make_stream_wait(stream, gpu);
  write(7, stream);
  call("cudaStreamSynchronize", stream);
  EXPECT_IDENTICAL(doubled, all(2));

  void* current = nullptr;
  call("cuCtxPopCurrent_v2", &current);
  EXPECT_EQ(current, own);
}

TEST_F(CudaHostProgram, AThreadThatWaitsForAnUploadStartsNoOtherGpu) {
  SKIP_UNLESS_TWO_GPUS();
  empty_cache(gpu);  // So that the block has never been uploaded to the first one.
  const Tensor pinned = pin_memory(ones(3));
  const Tensor uploaded = pinned.to(Device::cuda(1));
  int current = -1;
  std::jthread([&] {
    pinned.fill_(2);
    call("cudaGetDevice", &current);
  }).join();
  EXPECT_EQ(current, 1);
  EXPECT_IDENTICAL(uploaded, ones(3));
}

}  // namespace
}  // namespace weft::test
