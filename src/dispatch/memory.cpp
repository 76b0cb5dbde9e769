// The public face of each device's memory.

#include "weft/core/memory.h"

#include "core/fail.h"
#include "dispatch/backend.h"

namespace weft {

MemoryStats memory_stats(Device device) {
  const Backend* const backend = backend_for(device);
  const DeviceLedger& ledger = ledger_of(device);
  return {ledger.allocated_bytes, ledger.peak_bytes,
          backend != nullptr ? static_cast<int64_t>(backend->cached_bytes(device)) : 0};
}

void reset_peak_memory_stats(Device device) {
  DeviceLedger& ledger = ledger_of(device);
  ledger.peak_bytes = ledger.allocated_bytes.load();
}

void set_cache_limit(std::optional<int64_t> bytes, Device device) {
  if (bytes && *bytes < 0) {
    fail<Error>("set_cache_limit: {} bytes is negative; 0 turns the cache off", *bytes);
  }
  if (const Backend* backend = backend_for(device)) backend->set_cache_limit(device, bytes);
}

void empty_cache(Device device) {
  if (const Backend* backend = backend_for(device)) backend->empty_cache(device);
}

}  // namespace weft
