#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <thread>

#include "support/expect.h"
#include "support/temp_dir.h"

namespace weft {
namespace {

ProfileRow row_named(Profiler& profiler, const std::string& name) {
  for (const ProfileRow& row : profiler.key_averages()) {
    if (row.name == name) return row;
  }
  return {};
}

void train(const Tensor& x, const Tensor& w, const std::string& label) {
  const RecordFunction range(label);
  sum(relu(linear(x, w))).backward();
}

TEST(Profiler, CountsOpsDerivativesAndRanges) {
  for (const Device device : {Device::cpu(), Device::best(), Device::meta()}) {
    const Tensor x = ones({3, 4}, {.device = device});
    const Tensor w = ones({5, 4}, {.device = device, .requires_grad = true});
    train(x, w, "before");
    Profiler profiler;
    train(x, w, "step");
    train(x, w, "step");
    std::thread([&] { train(x, w, "another thread"); }).join();
    profiler.stop();
    train(x, w, "after");

    for (const char* name : {"linear", "linear backward", "relu", "relu backward", "step"}) {
      EXPECT_EQ(row_named(profiler, name).count, 2) << name;
    }
    for (const char* name : {"before", "another thread", "after"}) {
      EXPECT_EQ(row_named(profiler, name).count, 0) << name;
    }
    EXPECT_EQ(row_named(profiler, "linear backward").flops, 2 * (2 * 3 * 4 * 5));
    EXPECT_EQ(row_named(profiler, "step").flops, 4 * (2 * 3 * 4 * 5));

    double seconds = 0;
    for (const ProfileRow& row : profiler.key_averages()) seconds += row.self_seconds;
    EXPECT_NEAR(seconds, row_named(profiler, "step").total_seconds, 1e-12);
  }
}

TEST(Profiler, LetsAnOpWriteOverItsInput) {
  const Profiler profiler({.record_shapes = true});
  Tensor x = ones({8});
  const float* const address = x.data<const float>();
  const Tensor y = relu(std::move(x));
  EXPECT_EQ(y.data<float>(), address);
}

TEST(Profiler, TableHasALineForEachRow) {
  const Tensor a = ones({2});
  const Tensor b = ones({3, 1});
  Profiler profiler({.record_shapes = true});
  {
    const RecordFunction range("two\nlines {} %s");
    a + a;
    a + b;
  }
  const std::string table = profiler.table();
  for (const char* text : {"\nadd [2] [2] ", "\nadd [2] [3, 1] ", "\ntwo\\x0alines {} %s "}) {
    EXPECT_NE(table.find(text), std::string::npos) << table;
  }
  EXPECT_EQ(std::ranges::count(table, '\n'), 2 + 3 + 1);
  EXPECT_EQ(std::ranges::count(profiler.table({.row_limit = 1}), '\n'), 2 + 1 + 1);
}

// The Trace Event Format asks for these fields in a complete event, with times in microseconds, and
// for the events of one thread to nest.
TEST(Profiler, TraceKeepsToChromesFormat) {
  const std::string label = "\"}],\\ \n\t</script> \xE2\x82\xAC";
  const test::TempDir folder;
  const Tensor x = ones({3, 4});
  const Tensor w = ones({5, 4}, {.requires_grad = true});
  Profiler profiler({.record_shapes = true});
  train(x, w, label);
  train(x, w, "not UTF-8: \xFF");
  profiler.export_chrome_trace(folder / "trace.json");

  const auto events = nlohmann::json::parse(test::read_file(folder / "trace.json"))["traceEvents"];
  std::vector<double> open_until;
  std::vector<std::string> outermost;
  for (const auto& event : events) {
    EXPECT_EQ(event["ph"], "X");
    EXPECT_TRUE(event["pid"].is_number_integer() && event["tid"].is_number_integer());
    const double start = event["ts"];
    const double end = start + event["dur"].get<double>();
    while (!open_until.empty() && open_until.back() < start + 1e-4) open_until.pop_back();
    if (open_until.empty()) outermost.push_back(event["name"]);
    EXPECT_TRUE(open_until.empty() || end < open_until.back() + 1e-4);
    open_until.push_back(end);
  }
  EXPECT_EQ(outermost, (std::vector<std::string>{label, "not UTF-8: \xEF\xBF\xBD"}));
  EXPECT_NEAR(events[0]["dur"].get<double>(), row_named(profiler, label).total_seconds * 1e6, 1e-4);
  EXPECT_EQ(events[1]["args"]["input_shapes"], "[3, 4] [5, 4]");
}

TEST(Profiler, SurvivesErrorsAndRangesThatOutliveIt) {
  std::optional<RecordFunction> outer;
  std::optional<RecordFunction> inner;
  {
    Profiler profiler;
    outer.emplace("outer");
    inner.emplace("inner");
    EXPECT_THROW(ones(2) + ones(3), ShapeError);
    outer.reset();
    outer.emplace("left open");
    EXPECT_FAILS(const Profiler second, Error, "already being profiled");
    std::thread([&] { EXPECT_FAILS(profiler.stop(), Error, "thread"); }).join();
    EXPECT_EQ(row_named(profiler, "add").count, 1);
    EXPECT_GT(row_named(profiler, "left open").total_seconds, 0);
  }
  Profiler next;
  inner.reset();
  EXPECT_TRUE(next.key_averages().empty());
}

}  // namespace
}  // namespace weft
