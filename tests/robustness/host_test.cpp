// Weft as a guest in someone else's process.

#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <clocale>
#include <csignal>
#include <latch>
#include <mutex>
#include <set>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "robustness/training.h"
#include "support/expect.h"
#include "support/temp_dir.h"
#include "support/threads.h"

// NOLINTBEGIN(concurrency-mt-unsafe): the process's settings are what is under test.

namespace weft::test {
namespace {

/// Whether a forked child finds `check` true, and then exits in the ordinary way.
bool holds_in_a_child(FunctionRef<bool()> check) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // Ends a child that hangs.
    std::exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

/// Takes memory from the heap, and can stop a thread in the middle of that.
struct Turnstile final : Allocator {
  void* allocate(size_t bytes) override {
    if (bytes == stops_at) {
      reached.count_down();
      opened.wait();
    }
    return std::malloc(bytes);
  }
  void deallocate(void* block, size_t /*bytes*/) noexcept override { std::free(block); }

  size_t stops_at = 0;
  std::latch reached{1};
  std::latch opened{1};
};

TEST(Fork, AChildTrainsWhateverOtherThreadsWereDoing) {
  const ThreadCount three(3);
  const Tensor expected = train_briefly();
  const BusyThread trainer(train_briefly);
  // These two spend most of their time holding the library's global locks.
  const BusyThread in_the_cache([] {
    empty(1 << 20)[0].fill_(1);
    empty_cache();
  });
  const BusyThread in_the_allocators([] { set_allocator(nullptr); });

  for (int child = 0; child < 10; ++child) {
    ASSERT_TRUE(holds_in_a_child([&] {
      set_allocator(std::make_shared<Turnstile>());
      return get_num_threads() == 1 && identical(train_briefly(), expected);
    }));
  }
  EXPECT_EQ(get_num_threads(), 3);
}

TEST(Fork, AChildUsesAGradientThatAnotherThreadHadLocked) {
  const Tensor x = ones(1000, {.requires_grad = true});
  const auto turnstile = std::make_shared<Turnstile>();
  // The one block of this size is the new `grad()`, which is made under its lock.
  turnstile->stops_at = 4000;
  set_allocator(turnstile);
  std::thread other([&] { sum(x).backward(); });
  turnstile->reached.wait();
  set_allocator(nullptr);

  EXPECT_TRUE(holds_in_a_child([&]() -> bool {
    sum(x * 3).backward();
    return identical(x.grad(), full(1000, 3.0));
  }));
  turnstile->opened.count_down();
  other.join();
  EXPECT_IDENTICAL(x.grad(), ones(1000));
}

TEST(Fork, AChildFinishesALoopThatWasPrefetching) {
  data::Loader loader(data::TensorDataset({arange(100)}), 10, {.prefetch = 2});
  auto batch = loader.begin();
  const auto sums_the_rest = [&] {
    int64_t total = 0;
    for (; batch != loader.end(); ++batch) total += sum((*batch)[0]).item<int64_t>();
    return total == 4950;
  };
  EXPECT_TRUE(holds_in_a_child(sums_the_rest));
  EXPECT_TRUE(sums_the_rest());
}

/// Notes the threads that make its examples, each of which is slow enough to be worth sharing out.
struct Witness {
  [[nodiscard]] static int64_t size() { return 32; }
  [[nodiscard]] std::vector<Tensor> get(const Tensor& indices) const {
    std::mutex mutex;
    return data::collate(indices, [&](int64_t index) {
      usleep(200);
      const std::lock_guard lock(mutex);
      threads->insert(std::this_thread::get_id());
      // An op in here gets no threads of its own.
      EXPECT_EQ(get_num_threads(), 1);
      return std::vector{tensor(index)};
    });
  }

  std::set<std::thread::id>* threads;
};

TEST(Host, ItsThreadLimitBindsOpsAndLoaders) {
  const ThreadCount eight(8);
  for (const size_t most : {1, 2, 3}) {
    const ThreadLimit limit(static_cast<int>(most));
    for (const int prefetch : {0, 1}) {
      std::set<std::thread::id> threads;
      data::Loader loader(Witness{&threads}, 32, {.prefetch = prefetch});
      for (const auto& batch : loader) EXPECT_IDENTICAL(batch[0], arange(32));
      EXPECT_LE(threads.size(), most);
    }
  }
}

/// Reaches most of the library, and returns all the text that it made.
std::string use_and_print() {
  const TempDir folder;
  Profiler profiler;
  save({{"weights", train_briefly()}, {"long", zeros(12345)}}, folder / "a.safetensors");
  profiler.export_chrome_trace(folder / "trace.json");
  const Tensor weights = load(folder / "a.safetensors").at("weights");
  save({{"long", zeros(12345)}}, folder / "a.npz");

  nn::Sequential model{nn::Linear(1000, 1234), nn::Dropout(0.25)};
  std::ostringstream out;
  out << weights[0] * 1e4 << arange(0, 5000, 1000) << load(folder / "a.npz").at("long").shape()
      << model << nn::summary(model, ones({1, 1000})) << read_file(folder / "a.safetensors");
  const std::string index = R"({"metadata": {"bits": 1234.5}, "weight_map": {}})";
  out << load_metadata(folder.write("index.json", index)).at("bits");
  const std::string trace = read_file(folder / "trace.json");
  out << trace.at(trace.find_first_not_of("0123456789", trace.find("\"ts\":") + 5));
  try {
    dropout(weights, {.p = 1234.5});
  } catch (const Error& error) {
    out << error.what();
  }
  return out.str();
}

/// The rounding direction, the exceptions that trap, and whether subnormals survive.
std::array<int, 3> floating_point_mode() {
  const volatile float smallest = std::numeric_limits<float>::denorm_min();
  return {std::fegetround(), fegetexcept(), std::bit_cast<int>(smallest + smallest)};
}

TEST(Host, ItsFloatingPointModeIsKeptAndFollowed) {
  const ThreadCount three(3);
  const Tensor subnormals = full(1 << 18, 1e-40);
  const auto survivors = [&] { return sum(subnormals + subnormals != 0).item<int64_t>(); };
  const std::array standard{FE_TONEAREST, 0, 2};
  use_and_print();
  EXPECT_EQ(floating_point_mode(), standard);

  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  EXPECT_EQ(survivors(), 0);
#endif
  const std::array chosen = floating_point_mode();
  train_briefly();
  EXPECT_EQ(floating_point_mode(), chosen);

  std::fesetenv(FE_DFL_ENV);
  EXPECT_EQ(survivors(), 1 << 18);
  EXPECT_EQ(floating_point_mode(), standard);
}

TEST(Host, ItsSignalsAreLeftAlone) {
  const auto own = [](int /*signal*/) {};
  const auto before = std::signal(SIGINT, own);
  sigset_t mask_before;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask_before);
  use_and_print();
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  EXPECT_EQ(std::signal(SIGINT, before), +own);

  // Nothing in this program installs a handler, so one from as early as loading would show.
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) << signal;
    EXPECT_EQ(sigismember(&mask, signal), sigismember(&mask_before, signal)) << signal;
  }
}

struct ContinentalNumbers : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

/// Sets the C library's numbers to the same, from a locale that it builds in `folder`.
bool set_continental_c_locale(const TempDir& folder) {
  folder.write("charmap", "CHARMAP\n<U002C> \\x2c\n<U002E> \\x2e\nEND CHARMAP\n");
  folder.write("source",
               "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"<U002E>\"\ngrouping 3\n"
               "END LC_NUMERIC\n");
  const std::string build = "localedef --force -f ./charmap -i ./source ./continental";
  std::system(("cd '" + folder.path() + "' && " + build + " 2>/dev/null").c_str());
  setenv("LOCPATH", folder.path().c_str(), 1);
  const bool is_set = std::setlocale(LC_NUMERIC, "continental") != nullptr;
  unsetenv("LOCPATH");
  return is_set;
}

TEST(Host, ItsLocaleIsKeptAndChangesNoText) {
  const std::string plain = use_and_print();
  EXPECT_STREQ(std::setlocale(LC_ALL, nullptr), "C");
  EXPECT_EQ(std::locale(), std::locale::classic());

  const TempDir folder;
  if (!set_continental_c_locale(folder)) GTEST_SKIP() << "localedef could not build a locale";
  const std::locale continental(std::locale::classic(), new ContinentalNumbers);
  std::locale::global(continental);
  EXPECT_EQ(use_and_print(), plain);
  EXPECT_EQ(std::to_string(0.5), "0,500000");
  EXPECT_EQ(std::locale(), continental);
  std::locale::global(std::locale::classic());
}

}  // namespace
}  // namespace weft::test

// NOLINTEND(concurrency-mt-unsafe)
