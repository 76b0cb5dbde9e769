// What every sample goes through. The plain run answers to PyTorch, and the others answer to it.

#include <algorithm>
#include <map>

#include "harness/finite_differences.h"
#include "harness/fixture.h"
#include "harness/harness.h"
#include "harness/run.h"
#include "support/expect.h"
#include "support/plug_in.h"

namespace weft::test {
namespace {

/// What a row's samples have got to, so that a row cannot pass with none of them checked.
struct Tally {
  int answered = 0;
  int inside_domain = 0;
  int outside_domain = 0;
};

class SampleChecks {
 public:
  SampleChecks(const Row& row, const Sample& sample, const Records& records)
      : row_(row),
        sample_(sample),
        records_(records),
        inputs_(make_inputs(sample)),
        plain_(run(row, inputs_, {})) {}

  void run_all(Tally& tally) const {
    ++tally.answered;
    check_pytorch(plain_, "the CPU");
    if (plain_.tensors.size() != records_.size()) return;
    if (!uses_stand_in()) {
      // The other checks are of the CPU, and the run on the stand-in has made them.
      check_cuda();
      return;
    }
    check_threads();
    // Threaded, because a reused CPU block may still hold the right answer for a skipped range.
    check_plug_in({.threads = 3}, plain_, "the plug-in");
    if (row_.has(Row::heavy)) return;
    check_meta(Arrangement::contiguous);
    if (inputs_.empty()) return;
    check_meta(Arrangement::channels_last);
    check_meta(Arrangement::stepped);
    check_layouts();
    check_tails();
    check_dying_inputs();
    check_frozen_inputs();
    check_create_graph();
    check_each_gradient_alone();
    check_derivatives(tally);
  }

 private:
  void check_pytorch(const Outcome& outcome, const char* where) const {
    ASSERT_EQ(outcome.tensors.size(), records_.size()) << "PyTorch has another number of outputs";
    for (size_t i = 0; i < records_.size(); ++i) {
      // Whether a gradient is 0 or -0 is an accident of how its formula is written.
      const bool signed_zeros = i < plain_.output_count;
      EXPECT_TRUE(records_[i].matches(outcome.tensors[i], tolerance(i), signed_zeros))
          << name_of(i) << " is not PyTorch's on " << where;
    }
  }

  void check_threads() const {
    expect_identical(run(row_, inputs_, {.threads = 3}), plain_, "3 threads");
    if (row_.has(Row::heavy)) {
      expect_identical(run(row_, inputs_, {.threads = 2}), plain_, "2 threads");
    }
  }

  Outcome check_plug_in(Setup setup, const Outcome& expected, const std::string& how) const {
    setup.device = last_gpu();
    Outcome outcome = run(row_, inputs_, setup);
    expect_close(outcome, expected, how);
    for (const Tensor& result : outcome.tensors) {
      EXPECT_TRUE(!result.defined() || result.device() == setup.device)
          << "a result left the plug-in";
    }
    return outcome;
  }

  /// The CUDA plug-in has kernels of its own, which have to take every layout too.
  void check_cuda() const {
    const FreshGpuBlocks fresh_blocks;
    const Outcome first = check_plug_in({}, plain_, "CUDA");
    check_pytorch(first, "CUDA");
    if (row_.has(Row::heavy) || inputs_.empty()) return;
    expect_identical(run(row_, inputs_, {.device = last_gpu(), .dying = true}), first,
                     "dying inputs on CUDA");
    if (sample_.is_small()) check_plug_in({.create_graph = true}, plain_, "create_graph on CUDA");

    for (size_t i = 1; i < arrangement_names.size(); ++i) {
      const auto arrangement = static_cast<Arrangement>(i);
      if (!sample_.is_small() && arrangement != Arrangement::reversed) continue;
      const Setup repacked{.device = last_gpu(), .arrangement = arrangement, .repacked = true};
      check_plug_in({.arrangement = arrangement},
                    is_expanded(arrangement) ? run(row_, inputs_, repacked) : plain_,
                    std::string(arrangement_names[i]) + " on CUDA");
    }
  }

  void check_meta(Arrangement arrangement) const {
    const Setup setup{.device = Device::meta(), .arrangement = arrangement};
    if (row_.has(Row::reads_values)) {
      EXPECT_FAILS(run(row_, inputs_, setup), DeviceError, "meta");
      return;
    }
    const Outcome meta = run(row_, inputs_, setup);
    const Outcome real = run(row_, inputs_, {.arrangement = arrangement});
    compare(meta, real, "meta", [](const Tensor& a, const Tensor& b, size_t /*position*/) {
      if (a.device().is_meta() && a.dtype() == b.dtype() && a.shape() == b.shape() &&
          a.strides() == b.strides()) {
        return testing::AssertionSuccess();
      }
      return testing::AssertionFailure()
             << "got " << a.dtype() << a.shape() << " with strides " << a.strides() << " on "
             << a.device() << ", expected " << b.dtype() << b.shape() << " with " << b.strides();
    });
  }

  void check_layouts() const {
    for (size_t i = 1; i < arrangement_names.size(); ++i) {
      const auto arrangement = static_cast<Arrangement>(i);
      check_layout({.arrangement = arrangement});
      for (size_t only = 0; sample_.is_small() && only <= inputs_.size(); ++only) {
        check_layout({.arrangement = arrangement, .only_arranged = only});
      }
    }
  }

  void check_layout(Setup setup) const {
    std::string how(arrangement_names[static_cast<size_t>(setup.arrangement)]);
    if (setup.only_arranged) how += " at position " + std::to_string(*setup.only_arranged);
    const Outcome outcome = run(row_, inputs_, setup);

    if (setup.arrangement == Arrangement::misaligned) {
      expect_identical(outcome, plain_, how);
    } else if (is_expanded(setup.arrangement)) {
      setup.repacked = true;
      expect_close(outcome, run(row_, inputs_, setup), how);
    } else {
      expect_close(outcome, plain_, how);
      if (sample_.is_small()) return;
      setup.threads = 3;
      expect_identical(run(row_, inputs_, setup), outcome, how + " on 3 threads");
    }
  }

  /// Cuts vectors to every length, which moves each element from a loop's body into its tail.
  void check_tails() const {
    const Tensor& whole = plain_.tensors[0];
    if (!row_.has(Row::elementwise) || whole.dim() != 1) return;
    // Two of the widest vectors of bytes, and one more.
    for (int64_t length = 1; length < std::min<int64_t>(whole.numel(), 130); ++length) {
      const auto cut = [&](const Tensor& x) {
        return x.shape() == whole.shape() ? x.narrow(0, length % 2, length) : x;
      };
      std::vector<Tensor> parts(inputs_.size());
      std::ranges::transform(inputs_, parts.begin(), cut);
      const std::vector<Tensor> outputs = call(row_, parts);
      for (size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_TRUE(identical(outputs[i], cut(plain_.tensors[i]))) << "cut to length " << length;
      }
    }
  }

  void check_dying_inputs() const {
    expect_identical(run(row_, inputs_, {.dying = true}), plain_, "dying inputs");
    if (!sample_.is_small()) return;
    const Setup mixed{.arrangement = Arrangement::reversed, .only_arranged = 0, .dying = true};
    expect_close(run(row_, inputs_, mixed), plain_, "dying inputs in different layouts");
  }

  /// A frozen weight is noted on its first use, packed on its second, and found on its third.
  void check_frozen_inputs() const {
    std::vector<Tensor> frozen;
    frozen.reserve(inputs_.size());
    for (const Tensor& input : inputs_) frozen.push_back(input.freeze());
    for (int use = 1; use <= 3; ++use) {
      const std::vector<Tensor> outputs = call(row_, frozen);
      for (size_t i = 0; i < outputs.size(); ++i) {
        EXPECT_TRUE(identical(outputs[i], plain_.tensors[i])) << "use " << use << " when frozen";
      }
    }
  }

  void check_create_graph() const {
    expect_close(run(row_, inputs_, {.create_graph = true}), plain_, "create_graph");
  }

  /// An op saves and computes only what the wanted gradients need.
  void check_each_gradient_alone() const {
    for (size_t i = 0; inputs_.size() > 1 && i < inputs_.size(); ++i) {
      Outcome expected = plain_;
      for (size_t other = 0; other < inputs_.size(); ++other) {
        if (other != i) expected.tensors[plain_.output_count + other] = {};
      }
      expect_close(run(row_, inputs_, {.dying = true, .only_tracked = i}), expected,
                   "only input " + std::to_string(i) + " tracked");
    }
  }

  void check_derivatives(Tally& tally) const {
    // Ties and special values sit on kinks, and a large or coarse sample is likely to.
    const auto is_smooth = [](const Input& input) {
      return !is_floating_point(input.dtype) ||
             (input.dtype >= float32 && !input.whole && input.specials.empty());
    };
    if (sample_.is_small() && std::ranges::all_of(sample_.inputs, is_smooth)) {
      const bool checked = check_finite_differences(row_, inputs_);
      if (inputs_[0].numel() > 0) ++(checked ? tally.inside_domain : tally.outside_domain);
    }
  }

  /// Relative. A gradient is as coarse as the narrowest output that it came through.
  [[nodiscard]] double tolerance(size_t position) const {
    const auto own = [&](size_t i) {
      return plain_.tensors[i].defined() ? tolerance_of(plain_.tensors[i].dtype()).relative : 0;
    };
    double widest = own(position);
    for (size_t i = 0; position >= plain_.output_count && i < plain_.output_count; ++i) {
      widest = std::max(widest, own(i));
    }
    // Half types accumulate in float32, so long sums earn them nothing.
    if (widest > tolerance_of(float32).relative) return widest;
    // A GPU sums in other orders than the CPU, and a model's layers compound the difference.
    const bool compounds = row_.has(Row::whole_model) && !uses_stand_in();
    return widest * row_.tolerance_factor * (compounds ? 8 : 1);
  }

  [[nodiscard]] std::string name_of(size_t position) const {
    if (position < plain_.output_count) return "output " + std::to_string(position);
    return "the gradient of input " + std::to_string(position - plain_.output_count);
  }

  using Match = FunctionRef<testing::AssertionResult(const Tensor&, const Tensor&, size_t)>;

  void compare(const Outcome& actual, const Outcome& expected, const std::string& how,
               Match match) const {
    for (size_t i = 0; i < expected.tensors.size(); ++i) {
      const Tensor& got = actual.tensors.at(i);
      const Tensor& wanted = expected.tensors[i];
      if (got.defined() && wanted.defined()) {
        EXPECT_TRUE(match(got, wanted, i)) << name_of(i) << " with " << how;
      } else {
        EXPECT_EQ(got.defined(), wanted.defined()) << name_of(i) << " with " << how;
      }
    }
  }

  void expect_identical(const Outcome& actual, const Outcome& expected,
                        const std::string& how) const {
    compare(actual, expected, how,
            [](const Tensor& a, const Tensor& b, size_t /*position*/) { return identical(a, b); });
  }

  void expect_close(const Outcome& actual, const Outcome& expected, const std::string& how) const {
    compare(actual, expected, how, [&](const Tensor& a, const Tensor& b, size_t i) {
      if (row_.has(Row::elementwise) && i < plain_.output_count && a.device().is_cpu()) {
        return identical(a, b);
      }
      return close(a, b, Tolerance{tolerance(i), tolerance(i) * records_[i].scale()});
    });
  }

  const Row& row_;
  const Sample& sample_;
  const Records& records_;
  std::vector<Tensor> inputs_;
  Outcome plain_;
};

class RowTest : public testing::Test {
 public:
  RowTest(const Family& family, const Row& row) : family_(family), row_(row) {}

 private:
  void TestBody() override {
    Tally tally;
    for (const Sample& sample : row_.samples) {
      SCOPED_TRACE(row_.text.cpp + " on " + short_name(sample.dtype) + " \"" + sample.text + '"');
      const std::string key = key_of(row_, sample);
      const auto found = fixture_of(family_).find(key);
      ASSERT_TRUE(found != fixture_of(family_).end())
          << "the sample " << key << " is new or has changed; " << how_to_remake;

      if (found->second.empty()) {
        EXPECT_FAILS(call(row_, make_inputs(sample)), DTypeError, "") << "PyTorch refuses it";
      } else {
        EXPECT_NO_THROW(SampleChecks(row_, sample, found->second).run_all(tally));
      }
    }
    EXPECT_GT(tally.answered, 0) << row_.text.cpp << " has no sample that PyTorch takes";
    EXPECT_TRUE(tally.inside_domain > 0 || tally.outside_domain == 0)
        << row_.text.cpp << " needs a small sample with finite results, for finite differences";
  }

  void SetUp() override { set_num_threads(1); }
  void TearDown() override { set_num_threads(threads_before_); }

  const Family& family_;
  const Row& row_;
  int threads_before_ = get_num_threads();
};

}  // namespace

void register_rows() {
  for (const Family& family : families()) {
    std::map<std::string, int> seen;
    for (const Row& row : family.rows) {
      const std::string name = row.text.op + "/" + std::to_string(seen[row.text.op]++);
      testing::RegisterTest(("Rows/" + family.name).c_str(), name.c_str(), nullptr, nullptr,
                            __FILE__, __LINE__, [&] { return new RowTest(family, row); });
    }
  }
}

}  // namespace weft::test
