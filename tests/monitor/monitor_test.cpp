// What a SummaryWriter's records say is held against TensorBoard in python/test_tensorboard.py.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "io/scarcity.h"
#include "support/expect.h"
#include "support/temp_dir.h"

namespace weft::test {
namespace {

using Lines = std::vector<std::string>;

/// Each line as far as its speed.
Lines untimed(const std::stringstream& out, const std::string& unit = "steps") {
  Lines lines;
  std::istringstream in(out.str());
  for (std::string line; std::getline(in, line);) {
    const size_t speed = line.find(' ' + unit + "/s  ");
    lines.push_back(speed == std::string::npos ? line : line.substr(0, line.rfind("  ", speed)));
  }
  return lines;
}

TEST(ProgressBar, WritesAPlainLineOfMeansEachEpoch) {
  std::stringstream out;
  ProgressBar bar(4, {.unit = "images", .epochs = 2, .stream = &out});
  bar.update(3, {{"loss", 1}});
  EXPECT_EQ(out.str(), "");
  bar.update(1, {{"loss", 3}, {"rate {}", 3e-4}});
  bar.print("saved");
  bar.update(4, {{"loss", NAN}});
  EXPECT_EQ(untimed(out, "images"),
            (Lines{"epoch 1/2  loss 1.5000  rate {} 3.00e-04", "saved", "epoch 2/2  loss nan"}));
  EXPECT_TRUE(out.str().ends_with("images/s  0:00 left\n"));
}

TEST(ProgressBar, ResumesAndFinishesItsLastLine) {
  std::stringstream out;
  {
    ProgressBar bar(100, {.initial = 7, .line_every = 5, .stream = &out});
    for (int step = 8; step <= 16; ++step) bar.update(1, {{"x", 1.0 * step}});
  }
  EXPECT_EQ(untimed(out), (Lines{" 10/100  x 9.0000", " 15/100  x 13.0000", " 16/100  x 16.0000"}));
}

TEST(ProgressBar, TakesAnyCountButANegativeOne) {
  std::stringstream out;
  ProgressBar bar(0, {.stream = &out});
  bar.update(0);
  bar.update(2);
  EXPECT_EQ(untimed(out), Lines{"2/0"});
  EXPECT_FAILS(bar.update(-1), Error, "count is -1");
  EXPECT_FAILS(ProgressBar(-1), Error, "total is -1");
}

TEST(ProgressBar, RedrawsWithinATerminalsWidth) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  if (terminal < 0 || unlockpt(terminal) != 0) GTEST_SKIP() << "there are no pseudo-terminals here";
  const winsize size{.ws_row = 5, .ws_col = 28, .ws_xpixel = 0, .ws_ypixel = 0};
  ioctl(terminal, TIOCSWINSZ, &size);
  const int screen = open(ptsname(terminal), O_WRONLY | O_NOCTTY);
  const int saved = dup(STDERR_FILENO);
  dup2(screen, STDERR_FILENO);
  setenv("TERM", "xterm", 1);
  ProgressBar(4, {.stream = &std::cerr}).update(1);
  dup2(saved, STDERR_FILENO);

  std::string shown;
  for (char letter = 0; letter != '\n' && read(terminal, &letter, 1) == 1;) shown += letter;
  const std::string drawn = "\r\x1b[K1/4  [=====               ]";
  EXPECT_TRUE(shown.starts_with(drawn + drawn + "  ")) << shown;
  for (const int descriptor : {saved, screen, terminal}) ::close(descriptor);
}

std::string only_log(const TempDir& folder) { return read_file(folder / *folder.names().begin()); }

TEST(SummaryWriter, StartsAFileOfItsOwnAndWritesAtOnce) {
  const TempDir folder;
  const SummaryWriter first(folder.path());
  first.add_scalar("loss", tensor(0.5, {.device = Device::cuda()}), 1);
  first.add_histogram("weights", tensor({1.0, NAN}), 1);
  first.add_image("picture", ones({2, 2}), 1);
  SummaryWriter(folder.path()).add_scalar("later", 1, 1);
  EXPECT_EQ(folder.names().size(), 2U);
  for (const char* const phrase : {"brain.Event:2", "loss", "weights", "\x89PNG"}) {
    EXPECT_NE(only_log(folder).find(phrase), std::string::npos) << phrase;
  }
}

TEST(SummaryWriter, WritesNothingWhenItThrows) {
  const TempDir folder;
  const SummaryWriter writer(folder.path());
  const std::string before = only_log(folder);
  EXPECT_FAILS(writer.add_scalar("caf\xe9", 1, 0), Error, "UTF-8");
  EXPECT_FAILS(writer.add_scalar("x", ones({2}), 0), ShapeError, "[2]");
  EXPECT_FAILS(writer.add_histogram("x", ones({2}), 0, {.bins = 0}), Error, "0 bins");
  EXPECT_FAILS(writer.add_image("x", ones({8, 8, 3}), 0), ShapeError, "[8, 8, 3]", "[C, H, W]");
  EXPECT_FAILS(writer.add_image("x", arange(4).view({2, 2}), 0), DTypeError, "int64");

  EXPECT_EQ(only_log(folder), before);

  EXPECT_FAILS(SummaryWriter(folder.write("file", "") + "/logs"), IoError, "file/logs");
}

TEST(SummaryWriter, OnAFullDiskKeepsItsLogWholeAndGoesOn) {
  const TempDir folder;
  const SummaryWriter writer(folder.path());
  const std::string before = only_log(folder);
  const int64_t descriptors = count_descriptors();
  const auto expect_refused = [](size_t room, FunctionRef<void()> write) {
    EXPECT_FAILS(with_disk_room(room, write), IoError, "cannot write", "too large");
  };
  const size_t room = before.size() + 10;
  expect_refused(room, [&] { writer.add_scalar("x", 1, 0); });
  expect_refused(room, [&] { writer.add_histogram("x", ones({2}), 0); });
  expect_refused(room, [&] { writer.add_image("x", ones({2, 2}), 0); });
  expect_refused(10, [&] { const SummaryWriter another(folder.path()); });
  EXPECT_EQ(folder.names().size(), 1U);
  EXPECT_EQ(only_log(folder), before);
  EXPECT_EQ(count_descriptors(), descriptors);

  writer.add_scalar("afterwards", 1, 0);
  EXPECT_TRUE(only_log(folder).starts_with(before));
  EXPECT_NE(only_log(folder).find("afterwards"), std::string::npos);
}

}  // namespace
}  // namespace weft::test
