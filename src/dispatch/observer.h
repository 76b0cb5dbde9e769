#pragma once

#include <span>
#include <string_view>

#include "core/function_ref.h"
#include "dispatch/op.h"

namespace weft {

// What `dispatch` and `launch` do when the thread has no observer.
Results dispatch_unobserved(const Op& op, std::span<Tensor> inputs,
                            std::span<const Tensor> destinations);
void launch_unobserved(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
                       std::span<const Tensor> outputs);

/// While it is the thread's, all work is handed to it, and it passes that on. It must keep no
/// handle to an input, which would stop the op from writing over it.
class OpObserver {
 public:
  virtual Results dispatch(const Op& op, std::span<Tensor> inputs,
                           std::span<const Tensor> destinations) = 0;
  /// A kernel that is launched outside any op.
  virtual void launch(const Kernel& kernel, Device device, std::span<const Tensor> inputs,
                      std::span<const Tensor> outputs) = 0;
  /// A backward step through the op of this name.
  virtual void derive(std::string_view op, FunctionRef<void()> step) = 0;

 protected:
  ~OpObserver() = default;
};

}  // namespace weft
