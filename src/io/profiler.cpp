#include "weft/io/profiler.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/fail.h"
#include "core/table.h"
#include "core/thread_state.h"
#include "io/timeline.h"

namespace weft {

using detail::Timeline;

Profiler::Profiler(const ProfilerOptions& options)
    : timeline_(std::make_shared<Timeline>(options.record_shapes)) {
  if (thread_state.observer != nullptr) {
    fail<Error>("Profiler: this thread is already being profiled; stop() the other one first");
  }
  thread_state.observer = timeline_.get();
}

Profiler::~Profiler() {
  if (thread_state.observer == timeline_.get()) thread_state.observer = nullptr;
}

void Profiler::stop() {
  if (!running_) return;
  if (thread_state.observer != timeline_.get()) {
    fail<Error>("stop: a Profiler has to be stopped on the thread that started it");
  }
  thread_state.observer = nullptr;
  timeline_->close_all();
  running_ = false;
}

std::vector<ProfileRow> Profiler::key_averages() {
  stop();
  const auto& events = timeline_->events();
  std::map<std::tuple<std::string_view, std::string_view, Timeline::Kind>, ProfileRow> by_key;
  std::vector<ProfileRow*> row_of(events.size());
  for (size_t i = 0; i < events.size(); ++i) {
    const Timeline::Event& event = events[i];
    const bool is_nested = event.parent != Timeline::no_parent;
    // The ops that a derivative is written in count as the derivative.
    if (is_nested && event.kind == Timeline::Kind::op &&
        events[event.parent].kind != Timeline::Kind::range) {
      continue;
    }
    const double seconds = static_cast<double>(event.duration) * 1e-9;
    ProfileRow& row = by_key[{event.name, event.shapes, event.kind}];
    ++row.count;
    row.total_seconds += seconds;
    row.self_seconds += seconds;
    row.flops += event.flops;
    row_of[i] = &row;
    if (is_nested && row_of[event.parent] != nullptr) row_of[event.parent]->self_seconds -= seconds;
  }

  std::vector<ProfileRow> rows;
  for (auto& [key, row] : by_key) {
    row.name = std::get<0>(key);
    row.input_shapes = std::get<1>(key);
    rows.push_back(std::move(row));
  }
  std::ranges::sort(rows, std::greater{}, &ProfileRow::self_seconds);
  return rows;
}

std::string Profiler::table(const ProfileTableOptions& options) {
  std::vector<ProfileRow> rows = key_averages();
  double seconds = 0;
  for (const ProfileRow& row : rows) seconds += row.self_seconds;
  if (options.row_limit >= 0 && options.row_limit < std::ssize(rows)) {
    rows.resize(static_cast<size_t>(options.row_limit));
  }

  std::vector<std::vector<std::string>> cells{
      {"Name", "Self %", "Self", "Total", "Calls", "Per call", "Speed"}};
  for (const ProfileRow& row : rows) {
    cells.push_back({row.input_shapes.empty() ? row.name : row.name + ' ' + row.input_shapes,
                     text("{:.1f}", seconds > 0 ? 100 * row.self_seconds / seconds : 0),
                     with_si_prefix(row.self_seconds, "s"), with_si_prefix(row.total_seconds, "s"),
                     std::to_string(row.count),
                     with_si_prefix(row.total_seconds / static_cast<double>(row.count), "s"),
                     row.flops > 0 ? with_si_prefix(row.flops / row.total_seconds, "FLOP/s") : ""});
  }
  return format_table(std::move(cells), 1) + text("In all: {}\n", with_si_prefix(seconds, "s"));
}

void Profiler::export_chrome_trace(const std::string& path) {
  stop();
  write_chrome_trace(*timeline_, path);
}

RecordFunction::RecordFunction(std::string_view label) {
  if (auto* const timeline = dynamic_cast<Timeline*>(thread_state.observer)) {
    timeline_ = timeline->shared_from_this();
    event_ = timeline->open(Timeline::Kind::range, label);
  }
}

RecordFunction::~RecordFunction() {
  if (timeline_) timeline_->close(event_);
}

}  // namespace weft
