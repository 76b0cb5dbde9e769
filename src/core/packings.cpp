#include "core/packings.h"

#include "core/blocks.h"

namespace weft {

Packings::~Packings() {
  for (Slot& slot : slots_) {
    if (slot.data != nullptr) free_block(slot.data, slot.bytes);
  }
}

const void* Packings::find(const Key& key, size_t bytes, FunctionRef<void(void*)> pack) {
  for (Slot& slot : slots_) {
    State state = slot.state;
    if (state == State::free && slot.state.compare_exchange_strong(state, State::claimed)) {
      slot.key = key;
      slot.state = State::seen;
      return nullptr;
    }
    // Another thread is writing a key, which may well be this one.
    if (state == State::claimed) return nullptr;
    if (slot.key != key) continue;
    if (state == State::seen && slot.state.compare_exchange_strong(state, State::taken)) {
      fill(slot, bytes, pack);
    }
    return slot.data;
  }
  return nullptr;
}

void Packings::fill(Slot& slot, size_t bytes, FunctionRef<void(void*)> pack) {
  const auto wanted = static_cast<int64_t>(bytes);
  if (room_.fetch_sub(wanted) < wanted) {
    room_ += wanted;
    return;
  }
  void* block = nullptr;
  try {
    block = allocate_block(bytes);
    pack(block);
  } catch (...) {
    if (block != nullptr) free_block(block, bytes);
    // The next use tries again.
    room_ += wanted;
    slot.state = State::seen;
    throw;
  }
  slot.bytes = bytes;
  slot.data = block;
}

}  // namespace weft
