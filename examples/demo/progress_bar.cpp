#include "progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>

namespace demo {
namespace {

constexpr auto redraw_interval = std::chrono::milliseconds(100);
constexpr int64_t bar_width = 20;

/// A line that wraps cannot be redrawn.
std::string cut_to_terminal(const std::string& line) {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return line;
  return line.substr(0, size.ws_col - 1);
}

}  // namespace

ProgressBar::ProgressBar(int epochs, int64_t images_per_epoch)
    : epochs_(epochs),
      images_per_epoch_(images_per_epoch),
      on_terminal_(isatty(STDOUT_FILENO) == 1) {}

void ProgressBar::advance(int64_t images, double loss) {
  images_ += images;
  loss_sum_ += loss * static_cast<double>(images);

  const Clock::time_point now = Clock::now();
  const bool ends_epoch = images_ == images_per_epoch_;
  if (on_terminal_ && (ends_epoch || now - drawn_ >= redraw_interval)) {
    constexpr const char* erase_rest_of_line = "\x1b[K";
    std::cout << '\r' << cut_to_terminal(line(now)) << erase_rest_of_line << std::flush;
    drawn_ = now;
  }
  if (!ends_epoch) return;

  std::cout << (on_terminal_ ? "" : line(now)) << '\n' << std::flush;
  ++epoch_;
  images_ = 0;
  loss_sum_ = 0;
}

std::string ProgressBar::line(Clock::time_point now) const {
  const int64_t done = ((epoch_ - 1) * images_per_epoch_) + images_;
  const int64_t left = (epochs_ * images_per_epoch_) - done;
  const double rate =
      static_cast<double>(done) / std::chrono::duration<double>(now - started_).count();
  const int64_t seconds_left = std::llround(static_cast<double>(left) / rate);

  std::ostringstream out;
  const std::string last = std::to_string(epochs_);
  out << "epoch " << std::setw(static_cast<int>(last.size())) << epoch_ << '/' << last;
  if (on_terminal_) {
    const int64_t filled = bar_width * images_ / images_per_epoch_;
    out << " [" << std::string(filled, '=') << std::string(bar_width - filled, ' ') << ']';
  }
  out << "  loss " << std::fixed << std::setprecision(4)
      << loss_sum_ / static_cast<double>(images_);
  out << "  " << std::llround(rate) << " images/s";
  out << "  " << seconds_left / 60 << ':' << std::setfill('0') << std::setw(2) << seconds_left % 60
      << " left";
  return out.str();
}

}  // namespace demo
