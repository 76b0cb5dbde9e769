#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "io/atomic_file.h"
#include "io/timeline.h"

namespace weft::detail {

void write_chrome_trace(const Timeline& timeline, const std::string& path) {
  constexpr std::array categories{"op", "backward", "user_annotation"};
  constexpr size_t chunk_bytes = 1 << 20;
  const auto microseconds = [](int64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / 1000;
  };

  io::AtomicFile file(path, "export_chrome_trace");
  std::string chunk = R"({"displayTimeUnit":"ns","traceEvents":[)";
  const auto flush = [&] {
    file.write(std::as_bytes(std::span(chunk)));
    chunk.clear();
  };
  const pid_t process = getpid();
  const char* separator = "\n";
  for (const Timeline::Event& event : timeline.events()) {
    // "X" is an event with a duration.
    nlohmann::json record{{"ph", "X"},
                          {"name", event.name},
                          {"cat", categories[static_cast<size_t>(event.kind)]},
                          {"ts", microseconds(event.start)},
                          {"dur", microseconds(event.duration)},
                          {"pid", process},
                          {"tid", process}};
    if (!event.shapes.empty()) record["args"]["input_shapes"] = event.shapes;
    if (event.flops > 0) record["args"]["flops"] = event.flops;
    chunk += std::exchange(separator, ",\n");
    chunk += record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    if (chunk.size() >= chunk_bytes) flush();
  }
  chunk += "\n]}\n";
  flush();
  file.commit();
}

}  // namespace weft::detail
