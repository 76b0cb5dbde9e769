#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

#include "support/expect.h"
#include "support/temp_dir.h"

#define EXPECT_CONTAINS(text, phrase) EXPECT_PRED_FORMAT2(testing::IsSubstring, phrase, text)

namespace weft::test {

/// The folder of a model that make_tiny.py made.
[[nodiscard]] inline std::string tiny(const std::string& name) {
  return WEFT_TESTS_DIR "/models/tiny/" + name;
}

/// `text` with its first `before` changed to `after`.
[[nodiscard]] inline std::string edited(std::string text, const std::string& before,
                                        const std::string& after) {
  return text.replace(text.find(before), before.size(), after);
}

/// The stand-in plug-in has the CPU's kernels, and memory that the host cannot touch.
constexpr const char* with_stand_in = "WEFT_PLUGIN_DIR='" WEFT_STAND_IN_DIR "'";

/// Runs an example, which is built beside this program, in a folder of its own.
class Program : public testing::Test {
 protected:
  explicit Program(std::string name) : name_(std::move(name)) {}

  /// Returns the exit status, and leaves what was printed in `out` and `err`.
  int run(const std::string& arguments, const std::string& environment = "") {
    const std::string path = std::filesystem::canonical("/proc/self/exe").replace_filename(name_);
    const std::string command =
        "cd '" + folder.path() + "' && " + environment + " '" + path + "' " + arguments;
    const int status = std::system((command + " >out 2>err").c_str());
    out = read_file(folder / "out");
    err = read_file(folder / "err");
    return WEXITSTATUS(status);
  }

  std::string output_of(const std::string& arguments) {
    EXPECT_EQ(run(arguments), 0) << arguments << '\n' << err;
    return out;
  }

  void expect_same_on_another_device(const std::string& arguments) {
    const std::string expected = last_line(output_of(arguments + " --device cpu"));
    EXPECT_EQ(run(arguments + " --device cuda:1", with_stand_in), 0) << err;
    EXPECT_EQ(last_line(out), expected);
  }

  void expect_refused(const std::string& arguments, const std::string& cause) {
    EXPECT_EQ(run(arguments), 1) << arguments;
    EXPECT_CONTAINS(err, name_ + ": ");
    EXPECT_CONTAINS(err, cause);
    EXPECT_EQ(out, "") << arguments;
  }

  /// The number that follows `phrase` in `out`.
  [[nodiscard]] double figure_after(const std::string& phrase) const {
    return std::stod(out.substr(out.rfind(phrase)).substr(phrase.size()));
  }

  TempDir folder;
  std::string out, err;

 private:
  static std::string last_line(const std::string& text) {
    return text.substr(text.rfind('\n', text.size() - 2) + 1);
  }

  std::string name_;
};

}  // namespace weft::test
