#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/function_ref.h"

namespace weft {

/// Kernels' own arrangements of a frozen storage's elements, which live as long as it does. Any
/// thread may ask, and none takes a lock or waits.
class Packings {
 public:
  /// Everything that an arrangement depends on, in its kernel's own terms.
  using Key = std::array<int64_t, 6>;

  /// They get twice the storage's own bytes between them, and a little for padding.
  explicit Packings(size_t storage_bytes)
      : room_(static_cast<int64_t>(2 * storage_bytes) + 65536) {}
  ~Packings();
  Packings(const Packings&) = delete;
  Packings& operator=(const Packings&) = delete;

  /// The bytes that `pack` filled for this key. It is null the first time, so that a weight which
  /// is used once is not kept twice; and while another thread packs, and when there is no room.
  [[nodiscard]] const void* find(const Key& key, size_t bytes, FunctionRef<void(void*)> pack);

 private:
  enum class State : uint8_t { free, claimed, seen, taken };

  struct Slot {
    std::atomic<State> state = State::free;
    Key key{};
    size_t bytes = 0;
    std::atomic<void*> data = nullptr;
  };

  void fill(Slot& slot, size_t bytes, FunctionRef<void(void*)> pack);

  /// A weight may be read whole, transposed, and in a few slices, as attention's projections are.
  std::array<Slot, 8> slots_;
  std::atomic<int64_t> room_;
};

}  // namespace weft
