// What makes the table complete: an op, a kernel or a formula that no row reaches fails here.

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "harness/fixture.h"
#include "harness/run.h"
#include "stand_in/stand_in.h"
#include "support/expect.h"
#include "support/plug_in.h"
#include "support/source_file.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

const fs::path headers = source_file("../include/weft");

/// The functions whose declarations start a line with one of `openings`, between the lines that
/// start with `from` and with `until`, and outside `namespace detail`.
Names declared_in(const fs::path& header, std::initializer_list<std::string_view> openings,
                  std::string_view from, std::string_view until) {
  std::ifstream file(header);
  std::string line;
  while (getline(file, line) && !line.starts_with(from)) {
  }

  Names names;
  while (getline(file, line) && !line.starts_with(until)) {
    if (line == "namespace detail {") {
      while (getline(file, line) && line != "}  // namespace detail") {
      }
    }
    if (std::ranges::none_of(openings, [&](auto start) { return line.starts_with(start); }))
      continue;
    for (std::string more; line.find_first_of("(;") == std::string::npos && getline(file, more);) {
      line += more;
    }
    const size_t end = line.find('(');
    if (end == std::string::npos) continue;
    const size_t start = line.rfind(' ', end) + 1;
    names.insert(line.substr(start, end - start));
  }
  return names;
}

Names public_ops() {
  Names ops = declared_in(headers / "core/tensor.h",
                          {"  [[nodiscard]] Tensor ", "  [[nodiscard]] std::vector<Tensor> ",
                           "  const Tensor& ", "  Tensor ", "  void "},
                          "class WEFT_API Tensor", " private:");
  // These compute nothing; tests/autograd and tests/core have them.
  for (const char* name :
       {"as", "backward", "base", "grad", "operator=", "requires_grad_", "set_grad", "span"}) {
    ops.erase(name);
  }

  for (const fs::directory_entry& header : fs::recursive_directory_iterator(headers / "ops")) {
    ops.merge(declared_in(header, {"[[nodiscard]] ", "WEFT_API ", "inline ", "Tensor ", "void "},
                          "namespace weft", "}  // namespace weft"));
  }
  // It runs a user's host code, which PyTorch cannot; tests/ops/user_function_test.cpp has it.
  ops.erase("elementwise");
  return ops;
}

TEST(Coverage, TheHeadersAreUnderstood) {
  const Names ops = public_ops();
  for (const char* op : {"conv2d", "sum", "tensor", "operator+=", "operator[]", "set", "view"}) {
    EXPECT_TRUE(ops.contains(op)) << op;
  }
  EXPECT_FALSE(ops.contains("copy_of"));
}

TEST(Coverage, EveryOpHasARowThatCallsIt) {
  Names missing = public_ops();
  for (const Family& family : families()) {
    for (const Row& row : family.rows) {
      const std::string& op = row.text.op;
      const std::string spelling = op.starts_with("operator") ? op.substr(8, 1) : op + "(";
      if (row.text.cpp.find(spelling) != std::string::npos) missing.erase(op);
    }
  }
  EXPECT_EQ(missing, Names{}) << "give each a row in tests/ops; docs/testing.md shows how";
}

TEST(Coverage, EveryKernelAndFormulaIsLaunched) {
  SKIP_UNLESS_STAND_IN();
  LaunchLog& log = stand_in_log();
  log.clear();
  for (const Family& family : families()) {
    for (const Row& row : family.rows) {
      for (const Sample& sample : row.samples) {
        const auto found = fixture_of(family).find(key_of(row, sample));
        const bool answered = found != fixture_of(family).end() && !found->second.empty();
        if (!answered || !sample.is_small()) continue;
        run(row, make_inputs(sample), {.device = Device::cuda()});
      }
    }
  }
  for (size_t i = 0; i < log.kernels.size(); ++i) {
    if (i == Kernel(kernel::UserLoop{}).index()) continue;  // It never leaves the CPU.
    EXPECT_TRUE(log.kernels[i]) << "no small sample launches alternative " << i << " of Kernel";
  }
  for (size_t i = 0; i < formulas.size(); ++i) {
    EXPECT_TRUE(log.formulas[i]) << "no small sample launches the formula " << formulas[i].name;
  }
}

TEST(Coverage, EveryFixtureLineBelongsToASample) {
  for (const Family& family : families()) {
    auto unused = fixture_of(family);
    for (const Row& row : family.rows) {
      for (const Sample& sample : row.samples) unused.erase(key_of(row, sample));
    }
    EXPECT_EQ(unused.size(), 0U) << family.name << ".txt has stale lines; " << how_to_remake;
  }
}

}  // namespace
}  // namespace weft::test
