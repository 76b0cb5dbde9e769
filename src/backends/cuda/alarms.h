#pragma once

#include <list>
#include <optional>
#include <thread>

#include "backends/cuda/bad_index.h"
#include "backends/cuda/runtime.h"

namespace weft::cuda {

/// One device's reports of bad indices. A thread has an alarm of its own from its first kernel that
/// takes an index until its next wait, so one thread's mistake neither hides another's nor is
/// thrown in its place. The device's launch mutex guards all of this.
class Alarms {
 public:
  /// The device of `stream` is current, here and in every member but `disown`.
  explicit Alarms(cudaStream_t stream);

  /// For a kernel that this thread is about to launch.
  [[nodiscard]] IndexAlarm arm(IndexComplaint complaint);

  /// What this thread has to throw, now that it has waited for the stream: its own report, or else
  /// that of a thread that may never wait, and whose results this one may be reading.
  [[nodiscard]] std::optional<BadIndex> collect();

  /// Leaves this thread's alarm to the others, as it ends.
  void disown() noexcept;

 private:
  struct Alarm {
    BadIndex* report;
    unsigned* claimed;
    /// No thread, once that has ended.
    std::thread::id owner{};
    bool owner_ever_waited = false;
    /// What another thread has collected, and the owner has yet to.
    std::optional<BadIndex> kept{};
  };
  using Place = std::list<Alarm>::iterator;

  void add_idle();
  [[nodiscard]] Place own();
  /// Empties its report, if a kernel has filled that in.
  [[nodiscard]] std::optional<BadIndex> take(Alarm& alarm);
  /// The same for one whose kernels have all finished, and which then is idle.
  [[nodiscard]] std::optional<BadIndex> retire(Place alarm);

  cudaStream_t stream_;
  std::list<Alarm> armed_;
  std::list<Alarm> idle_;
};

}  // namespace weft::cuda
