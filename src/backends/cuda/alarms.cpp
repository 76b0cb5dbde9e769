#include "backends/cuda/alarms.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace weft::cuda {
namespace {

/// Their memory is slow to get, so it comes for many threads at once, and is never given back.
constexpr size_t alarms_at_once = 32;

constinit thread_local bool has_waited = false;

}  // namespace

Alarms::Alarms(cudaStream_t stream) : stream_(stream) { add_idle(); }

void Alarms::add_idle() {
  constexpr std::string_view doing = "making room to report a bad index";
  std::list<Alarm> added(alarms_at_once);
  // With unified addressing, which every 64-bit process has, the device uses the host's pointer.
  void* block = nullptr;
  check(cudaHostAlloc(&block, alarms_at_once * sizeof(BadIndex), cudaHostAllocMapped), doing);
  Owned<void*, cudaFreeHost> reports(block);
  // Not from the pool, where it would keep a whole chunk from ever going back to the system.
  check(cudaMalloc(&block, alarms_at_once * sizeof(unsigned)), doing);
  Owned<void*, cudaFree> claims(block);
  check(cudaMemsetAsync(block, 0, alarms_at_once * sizeof(unsigned), stream_), doing);

  auto* report = static_cast<BadIndex*>(reports.release());
  auto* claimed = static_cast<unsigned*>(claims.release());
  for (Alarm& alarm : added) alarm = {new (report++) BadIndex{}, claimed++};
  idle_.splice(idle_.end(), added);
}

Alarms::Place Alarms::own() {
  return std::ranges::find(armed_, std::this_thread::get_id(), &Alarm::owner);
}

IndexAlarm Alarms::arm(IndexComplaint complaint) {
  auto alarm = own();
  if (alarm == armed_.end()) {
    if (idle_.empty()) add_idle();
    alarm = idle_.begin();
    armed_.splice(armed_.end(), idle_, alarm);
    alarm->owner = std::this_thread::get_id();
    alarm->owner_ever_waited = has_waited;
  }
  return {complaint, alarm->report, alarm->claimed};
}

std::optional<BadIndex> Alarms::take(Alarm& alarm) {
  const std::atomic_ref filled(alarm.report->filled);
  if (filled == 0) return std::nullopt;
  // No kernel writes it again before the claim is cleared, and none is launched meanwhile.
  const BadIndex found = *alarm.report;
  filled = 0;
  check(cudaMemsetAsync(alarm.claimed, 0, sizeof(unsigned), stream_), "clearing an error");
  return found;
}

std::optional<BadIndex> Alarms::retire(Place alarm) {
  const std::optional<BadIndex> found = take(*alarm);
  const std::optional<BadIndex> earlier = std::exchange(alarm->kept, std::nullopt);
  idle_.splice(idle_.begin(), armed_, alarm);
  return earlier ? earlier : found;
}

std::optional<BadIndex> Alarms::collect() {
  has_waited = true;
  if (const auto alarm = own(); alarm != armed_.end()) {
    if (const auto found = retire(alarm)) return found;
  }
  for (auto next = armed_.begin(); next != armed_.end();) {
    const auto alarm = next++;
    if (alarm->owner == std::thread::id()) {
      // It may have launched more, and ended, since this thread began to wait.
      wait_for(stream_);
      if (const auto found = retire(alarm)) return found;
    } else if (!alarm->owner_ever_waited) {
      if (const auto found = take(*alarm)) return alarm->kept = found;
    }
  }
  return std::nullopt;
}

void Alarms::disown() noexcept {
  if (const auto alarm = own(); alarm != armed_.end()) {
    alarm->owner = {};
    alarm->kept.reset();
  }
}

}  // namespace weft::cuda
