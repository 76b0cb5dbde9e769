#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "dispatch/observer.h"

namespace weft::detail {

/// The profiler's record of one thread: nested spans of time, in the order that they began.
class Timeline final : public OpObserver, public std::enable_shared_from_this<Timeline> {
 public:
  enum class Kind : uint8_t { op, backward, range };

  static constexpr size_t no_parent = SIZE_MAX;

  struct Event {
    std::string_view name;
    std::string_view shapes;
    Kind kind;
    size_t parent;
    /// Nanoseconds since the timeline began.
    int64_t start;
    int64_t duration = 0;
    /// With those of the events inside it.
    double flops = 0;
  };

  explicit Timeline(bool record_shapes) : record_shapes_(record_shapes) {}

  size_t open(Kind kind, std::string_view name, std::span<const Tensor> inputs = {});
  /// Closes what is still open inside it too, so events always nest.
  void close(size_t event) noexcept;
  /// Closes all that is open.
  void close_all() noexcept;

  [[nodiscard]] const std::deque<Event>& events() const { return events_; }

  Results dispatch(const Op& op, std::span<Tensor> inputs,
                   std::span<const Tensor> destinations) override;
  void launch(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
              std::span<const Tensor> outputs) override;
  void derive(std::string_view op, FunctionRef<void()> step) override;

 private:
  class Scope;

  [[nodiscard]] int64_t now() const;
  [[nodiscard]] std::string_view kept(std::string_view words);
  void note_devices(std::span<const Tensor> tensors);
  void note_device(Device device);
  void wait_for_devices() const;

  bool record_shapes_;
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  /// A deque, so that growing it never takes long inside a span.
  std::deque<Event> events_;
  /// The innermost open event.
  size_t current_ = no_parent;
  std::set<std::string, std::less<>> words_;
  std::vector<Device> gpus_;
};

/// The events as a JSON object in Chrome's Trace Event Format.
void write_chrome_trace(const Timeline& timeline, const std::string& path);

}  // namespace weft::detail
