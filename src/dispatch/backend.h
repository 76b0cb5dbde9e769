#pragma once

#include <span>

#include "core/layout.h"
#include "core/storage.h"
#include "dispatch/kernels.h"
#include "weft/core/export.h"

namespace weft {

/// A kernel's inputs or outputs. An optional one that is absent is null, or past the end.
class Views {
 public:
  Views(std::span<const View* const> views) : views_(views) {}

  [[nodiscard]] int size() const { return static_cast<int>(views_.size()); }
  [[nodiscard]] const View& operator[](int i) const { return *views_[i]; }
  [[nodiscard]] const View* optional(int i) const { return i < size() ? views_[i] : nullptr; }

 private:
  std::span<const View* const> views_;
};

/// All that the rest of Weft knows about a kind of device. Any thread may call it.
class Backend : public Memory {
 public:
  /// At least 1: a back end with no device is never handed out.
  [[nodiscard]] virtual int device_count() const = 0;

  /// Runs `kernel` on `device`, after everything launched there before. It may return first; an
  /// error that the kernel finds is then thrown by the next call that waits for the device.
  virtual void launch(Device device, const Kernel& kernel, Views inputs, Views outputs) const = 0;

  virtual void synchronize(Device device) const = 0;

 protected:
  ~Backend() = default;
};

/// Defined by the CPU back end. Exported, since a plug-in's tests hold their kernels against it.
[[nodiscard]] WEFT_API const Backend& cpu_backend();

/// Null for the meta device. Throws a `DeviceError` that says why, if `device` cannot be had.
[[nodiscard]] const Backend* backend_for(Device device);

}  // namespace weft
