// Typed views, and borrowed, frozen and shared tensors.

#include <atomic>
#include <iterator>
#include <numeric>
#include <thread>

#include "support/expect.h"
#include "support/plug_in.h"

namespace weft::test {
namespace {

template <class Handle>
using MatrixOf = decltype(std::declval<Handle>().template as<float, 2>());
template <class Handle>
concept HasTypedView = requires { typename MatrixOf<Handle>; };

static_assert(std::is_same_v<MatrixOf<Tensor&>, TypedView<float, 2>>);
static_assert(std::is_same_v<MatrixOf<const Tensor&>, TypedView<const float, 2>>);
static_assert(!HasTypedView<Tensor>, "a view of a temporary would dangle");
static_assert(std::is_convertible_v<TypedView<float, 2>, TypedView<const float, 2>>);
static_assert(!std::is_convertible_v<TypedView<const float, 2>, TypedView<float, 2>>);
static_assert(std::forward_iterator<TypedView<float, 2>::Iterator>);

TEST(TypedView, HonoursStrides) {
  const Tensor base = arange(12).view({3, 4});
  Tensor part = base[{Slice(), Slice(1, 4, 2)}].transpose(0, 1);
  const auto m = part.as<int64_t, 2>();
  EXPECT_EQ(m.size(0), 2);
  EXPECT_EQ(m(1, 2), 11);
  EXPECT_EQ(m[1][0], 3);
  EXPECT_EQ(std::vector(m.begin(), m.end()), (std::vector<int64_t>{1, 5, 9, 3, 7, 11}));
  std::iota(m.begin(), m.end(), 100);
  EXPECT_IDENTICAL(base[0], tensor({0, 100, 2, 103}));
}

TEST(TypedView, CoversScalarsAndEmptyTensors) {
  const Tensor scalar = tensor(2.5);
  const auto one = scalar.as<float, 0>();
  EXPECT_EQ(one(), 2.5F);
  EXPECT_EQ(std::distance(one.begin(), one.end()), 1);
  const Tensor nothing = zeros({2, 0});
  const auto none = nothing.as<float, 2>();
  EXPECT_TRUE(none.begin() == none.end());
}

TEST(TypedView, ChecksPositionsWhenAsked) {
  const Tensor x = tensor({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}});
  const auto m = x.as<float, 2>();
  EXPECT_EQ(m.at(1, 2), 6);
  EXPECT_EQ(*m.get(1, 0), 4);
  EXPECT_EQ(m.get(2, 0), nullptr);
  EXPECT_EQ(m.get(0, -1), nullptr);
  EXPECT_FAILS(m.at(0, 3), IndexError, "[0, 3]", "[2, 3]");
}

TEST(TypedView, ChecksDtypeRankAndDevice) {
  const Tensor x = zeros({2, 3});
  const Tensor on_device = x.to(Device::cuda());
  EXPECT_FAILS((x.as<double, 2>()), DTypeError, "float32", "float64");
  EXPECT_FAILS((x.as<float, 3>()), ShapeError, "[2, 3]", "not 3");
  EXPECT_FAILS((on_device.as<float, 2>()), DeviceError, "cuda:0");
}

TEST(Borrow, SharesColumnMajorMemory) {
  std::array<double, 6> columns{1, 4, 2, 5, 3, 6};
  const Tensor x = borrow(columns.data(), {2, 3}, {.strides = {1, 2}});
  EXPECT_IDENTICAL(x, tensor({{1, 2, 3}, {4, 5, 6}}, {.dtype = float64}));
  x[0].mul_(10);
  EXPECT_EQ(columns, (std::array<double, 6>{10, 4, 20, 5, 30, 6}));
}

TEST(Borrow, IsNeverTakenForADyingTemporaryOrAGradient) {
  std::array<float, 2> values{-1, 2};
  EXPECT_IDENTICAL(relu(borrow(values.data(), 2)), tensor({0.0, 2.0}));
  const Tensor x = zeros(2, {.requires_grad = true});
  x.register_hook([&](const Tensor&) { return borrow(values.data(), 2); });
  sum(x).backward();
  x.grad().zero_();
  EXPECT_EQ(values, (std::array<float, 2>{-1, 2}));
}

TEST(Borrow, AnyByteButZeroIsTrue) {
  std::array<uint8_t, 3> bytes{255, 0, 2};
  const Tensor mask = borrow(bytes.data(), bool_, 3);
  EXPECT_IDENTICAL(mask.to(float32), tensor({1.0, 0.0, 1.0}));
  EXPECT_IDENTICAL(sum(mask), tensor(2));
  EXPECT_IDENTICAL(nonzero(mask), tensor({{0}, {2}}));
  EXPECT_IDENTICAL(argsort(mask), tensor({1, 0, 2}));
  EXPECT_IDENTICAL(cumsum(mask, 0), tensor({1, 1, 2}));
  EXPECT_IDENTICAL(mask == true, tensor({true, false, true}));
  EXPECT_EQ(mask[0].item<int>(), 1);
}

TEST(Borrow, CallsTheDeleterAfterTheLastView) {
  std::array<float, 4> values{};
  std::vector<void*> deleted;
  Tensor view = borrow(values.data(), 4, {.deleter = [&](float* p) { deleted.push_back(p); }})[1];
  EXPECT_TRUE(deleted.empty());
  view = Tensor();
  EXPECT_EQ(deleted, std::vector<void*>{values.data()});
}

TEST(Borrow, RefusesBadArgumentsAndLeavesTheMemoryAlone) {
  std::array<float, 4> values{};
  int deleted = 0;
  EXPECT_FAILS(borrow(values.data(), {2, 2}, {.strides = {1}, .deleter = [&] { ++deleted; }}),
               ShapeError, "2 strides");
  EXPECT_FAILS(borrow(values.data(), 2, {.strides = {-1}}), ShapeError, "negative");
  EXPECT_FAILS(borrow(values.data(), 2, {.strides = {INT64_MAX}}), ShapeError, "past all memory");
  EXPECT_FAILS(borrow(static_cast<float*>(nullptr), 2), Error, "null");
  EXPECT_FAILS(borrow(reinterpret_cast<char*>(values.data()) + 1, float32, 2), Error, "aligned");
  EXPECT_EQ(deleted, 0);
}

TEST(Borrow, TakesDeviceMemoryAndConstMemory) {
  Tensor owner = tensor({1.0, 2.0}, {.device = last_gpu()});
  EXPECT_IDENTICAL(borrow(owner.data<float>(), 2, {.device = last_gpu()}) * 2, tensor({2.0, 4.0}));

  std::array<float, 2> values{1, 2};
  const Tensor constant = borrow(std::as_const(values).data(), 2);
  EXPECT_FAILS(constant.zero_(), Error, "frozen");
  const Tensor snapshot = constant.freeze();
  values[0] = 7;
  EXPECT_IDENTICAL(snapshot, tensor({1.0, 2.0}));
}

TEST(Freeze, RefusesEveryWrite) {
  const std::vector<void (*)(Tensor&)> writes = {
      [](Tensor& t) { t += 1; },
      [](Tensor& t) { t[0].fill_(1); },
      [](Tensor& t) { t.detach().zero_(); },
      [](Tensor& t) { t.set(0, 1); },
      [](Tensor& t) { t.copy_(ones(2, {.requires_grad = true})); },
      [](Tensor& t) { t.data<float>(); },
      [](Tensor& t) { t.as<float, 1>(); }};
  Tensor x = tensor({-3.0, 4.0}).freeze();
  for (const auto write : writes) EXPECT_FAILS(write(x), Error, "frozen");
  EXPECT_IDENTICAL(x, tensor({-3.0, 4.0}));
  EXPECT_FALSE(x.requires_grad());
  EXPECT_FALSE(relu(std::move(x)).is_frozen());
}

TEST(Freeze, CopiesUnlessItIsTheSoleOwner) {
  Tensor x = ones(3);
  const float* const address = x.data<const float>();
  const Tensor copy = x.freeze();
  x.zero_();
  EXPECT_IDENTICAL(copy, ones(3));
  EXPECT_EQ(copy.freeze().data<const float>(), copy.data<float>());
  EXPECT_EQ(std::move(x).freeze().data<const float>(), address);
}

TEST(SharedTensor, ReadersNeverSeeHalfAWrite) {
  const SharedTensor shared(zeros(2));
  std::atomic<int> torn = 0;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 2; ++i) {
    threads.emplace_back([shared] {
      for (int step = 0; step < 500; ++step) {
        const auto guard = shared.write();
        (*guard)[0] += 1;
        std::this_thread::yield();
        (*guard)[1] += 1;
      }
    });
    threads.emplace_back([&] {
      for (int step = 0; step < 500; ++step) {
        const auto values = shared.read()->to_vector<float>();
        torn += values[0] != values[1] ? 1 : 0;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(torn, 0);
  EXPECT_IDENTICAL(*shared.read(), full(2, 1000.0));
}

TEST(SharedTensor, HasNoWritableAliasOutsideAWriteGuard) {
  const Tensor original = ones(2);
  const SharedTensor shared(original);
  original.zero_();
  const auto guard = shared.read();
  EXPECT_IDENTICAL(*guard, ones(2));
  EXPECT_FAILS((*guard)[0].zero_(), Error, "read guard");
}

TEST(SharedTensor, RefusesToWaitForItself) {
  const SharedTensor shared(ones(2));
  EXPECT_FAILS(*shared.write() += *shared.read() * 2, Error, "already holds");
  EXPECT_IDENTICAL(*shared.read() + *shared.read(), full(2, 2.0));
}

TEST(SharedTensor, ReportsAWriterThatThrew) {
  const SharedTensor shared(zeros(2));
  const auto write_half = [&] {
    const auto guard = shared.write();
    guard->set(0, 5);
    guard->set(2, 5);
  };
  EXPECT_FAILS(write_half(), IndexError, "out of range");
  EXPECT_TRUE(shared.read().poisoned());
  EXPECT_FAILS(*shared.read(), Error, "a writer threw", "recover()");
  EXPECT_FAILS(*shared.write(), Error, "a writer threw");
  EXPECT_IDENTICAL(shared.read().recover(), tensor({5.0, 0.0}));

  shared.write().recover().set(1, 5);
  EXPECT_IDENTICAL(*shared.read(), full(2, 5.0));
}

TEST(Identity, BelongsToTheTensorAndNotToItsHandleOrAddress) {
  const Tensor x = zeros({2, 3});
  const Tensor row = x[1].unsqueeze(0);
  EXPECT_EQ(Tensor(x).id(), x.id());
  EXPECT_NE(row.id(), x.id());
  EXPECT_EQ(row.base().id(), x.id());
  EXPECT_FALSE(x.base().defined());
  EXPECT_EQ(row.storage_offset(), 3);
  const uint64_t gone = zeros(1).id();
  EXPECT_NE(zeros(1).id(), gone);
}

TEST(Printing, TheDebugStringDescribesAView) {
  const Tensor x = zeros({2, 6});
  const Tensor part = x[{Slice(), 2}];
  EXPECT_EQ(debug_string(part),
            "Tensor(id=" + std::to_string(part.id()) +
                ", shape=[2], strides=[6], dtype=float32, device=cpu, offset=2, alignment=8, "
                "base=(id=" +
                std::to_string(x.id()) + ", shape=[2, 6]))");
}

// The digits and line breaks are PyTorch's, under torch.set_printoptions.
TEST(Printing, TakesOptions) {
  const Tensor x = tensor({0.5, 1.25, 2.0, 3.0, 4.0});
  EXPECT_EQ(to_string(x, {.precision = 2, .threshold = 4, .edgeitems = 1}),
            "tensor([0.50, ..., 4.00])");
  EXPECT_EQ(to_string(x[Slice(0, 2)], {.precision = 2, .sci_mode = true}),
            "tensor([5.00e-01, 1.25e+00])");
  EXPECT_EQ(to_string(arange(6), {.linewidth = 17}), "tensor([0, 1, 2,\n        3, 4, 5])");
  EXPECT_FAILS(to_string(x, {.precision = -1}), Error, "precision");
}

}  // namespace
}  // namespace weft::test
