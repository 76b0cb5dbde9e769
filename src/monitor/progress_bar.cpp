#include "weft/monitor/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "core/fail.h"
#include "core/replica.h"

namespace weft {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto redraw_interval = std::chrono::milliseconds(100);
constexpr int64_t bar_width = 20;
constexpr std::string_view erase_line = "\r\x1b[K";

/// The descriptor of the terminal that `stream` writes to, or -1 if a line there cannot be redrawn.
int terminal_behind(const std::ostream& stream) {
  const bool is_error = &stream == &std::cerr || &stream == &std::clog;
  if (!is_error && &stream != &std::cout) return -1;
  const char* const kind = std::getenv("TERM");
  if (kind != nullptr && std::string_view(kind) == "dumb") return -1;
  // mpirun gives each rank a terminal, even when its own output goes to a file.
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) return -1;
  const int descriptor = is_error ? STDERR_FILENO : STDOUT_FILENO;
  return isatty(descriptor) == 1 ? descriptor : -1;
}

/// A line that wraps cannot be redrawn.
std::string cut_to_terminal(std::string line, int terminal) {
  winsize size{};
  if (ioctl(terminal, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return line;
  size_t length = size.ws_col - 1;
  const auto continues_letter = [](char byte) { return (byte & 0xc0) == 0x80; };
  while (length > 0 && length < line.size() && continues_letter(line[length])) --length;
  return line.substr(0, length);
}

std::string fraction(int64_t part, int64_t whole) {
  return text("{:>{}}/{}", part, std::to_string(whole).size(), whole);
}

std::string figure_text(double value) {
  const double size = std::abs(value);
  return size == 0 || (size >= 1e-2 && size < 1e6) ? text("{:.4f}", value) : text("{:.2e}", value);
}

std::string clock_text(double exact_seconds) {
  const int64_t seconds = std::llround(std::min(exact_seconds, 1e9));
  if (seconds < 3600) return text("{}:{:02}", seconds / 60, seconds % 60);
  return text("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

class ProgressBar::Display {
 public:
  Display(int64_t total, const ProgressBarOptions& options)
      : total_(total),
        options_(options),
        out_(options.stream != nullptr ? options.stream : &std::cout),
        terminal_(terminal_behind(*out_)),
        done_(options.initial),
        line_start_(done_) {}
  ~Display() {
    try {
      if (done_ > line_start_) finish_line();
    } catch (...) {  // NOLINT(bugprone-empty-catch): a broken stream must not end the program
    }
  }
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;

  void update(int64_t count, const std::vector<Figure>& figures) {
    for (const auto& [name, value] : figures) {
      auto mean = std::ranges::find(means_, name, &Mean::name);
      if (mean == means_.end()) mean = means_.insert(mean, {.name = name});
      const auto weight = static_cast<double>(std::max<int64_t>(count, 1));
      mean->sum += value * weight;
      mean->weight += weight;
    }
    const int64_t from = done_ % std::max<int64_t>(total_, 1);
    const int64_t every = options_.line_every;
    done_ += count;
    if (count > 0 && (from + count >= total_ || (every > 0 && (from % every) + count >= every))) {
      finish_line();
    } else if (terminal_ >= 0 && Clock::now() - drawn_ >= redraw_interval) {
      draw();
    }
  }

  void print(const std::string& message) {
    if (terminal_ >= 0) *out_ << erase_line;
    *out_ << message << '\n' << std::flush;
    if (terminal_ >= 0 && done_ > line_start_) draw();
  }

 private:
  struct Mean {
    std::string name;
    double sum = 0;
    double weight = 0;
  };

  void draw() {
    *out_ << erase_line << cut_to_terminal(line(), terminal_) << std::flush;
    drawn_ = Clock::now();
  }

  void finish_line() {
    *out_ << (terminal_ >= 0 ? erase_line : "") << line() << '\n' << std::flush;
    line_start_ = done_;
    means_.clear();
  }

  [[nodiscard]] std::string line() const {
    // The count that fills an epoch still belongs to it.
    const int64_t epoch =
        std::clamp<int64_t>((done_ - 1) / std::max<int64_t>(total_, 1), 0, options_.epochs - 1);
    const int64_t count = done_ - (epoch * total_);

    std::string line = options_.epochs > 1 ? "epoch " + fraction(epoch + 1, options_.epochs) : "";
    const auto add = [&](const std::string& part) { line += (line.empty() ? "" : "  ") + part; };
    if (options_.epochs == 1 || options_.line_every > 0) add(fraction(count, total_));
    if (terminal_ >= 0) {
      const int64_t filled = count < total_ ? bar_width * count / total_ : bar_width;
      add(text("[{:<{}}]", std::string(filled, '='), bar_width));
    }
    for (const Mean& mean : means_) add(mean.name + ' ' + figure_text(mean.sum / mean.weight));

    const double seconds = std::chrono::duration<double>(Clock::now() - started_).count();
    const double rate = static_cast<double>(done_ - options_.initial) / std::max(seconds, 1e-9);
    if (rate == 0) return line;
    const double left = (static_cast<double>(options_.epochs) * total_) - done_;
    add(text("{:.{}f} {}/s", rate, rate < 100 ? 2 : 0, options_.unit));
    add(clock_text(std::max(left, 0.0) / rate) + " left");
    return line;
  }

  int64_t total_;
  ProgressBarOptions options_;
  std::ostream* out_;
  int terminal_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;

  // Both count through all the epochs.
  int64_t done_;
  int64_t line_start_;
  std::vector<Mean> means_;
};

ProgressBar::ProgressBar(int64_t total, const ProgressBarOptions& options) {
  if (std::min({total, options.epochs, options.initial, options.line_every}) < 0) {
    fail<Error>(
        "ProgressBar: the total is {}, epochs {}, initial {} and line_every {}; none may be "
        "negative",
        total, options.epochs, options.initial, options.line_every);
  }
  ProgressBarOptions checked = options;
  checked.epochs = std::max<int64_t>(options.epochs, 1);
  display_ = std::make_unique<Display>(total, checked);
}

ProgressBar::ProgressBar(ProgressBar&& other) noexcept = default;
ProgressBar& ProgressBar::operator=(ProgressBar&& other) noexcept = default;
ProgressBar::~ProgressBar() = default;

void ProgressBar::update(int64_t count, const std::vector<Figure>& figures) {
  if (count < 0) fail<Error>("ProgressBar: the count is {}; it must be 0 or more", count);
  if (replica() == 0) display_->update(count, figures);
}

void ProgressBar::print(const std::string& line) {
  if (replica() == 0) display_->print(line);
}

}  // namespace weft
