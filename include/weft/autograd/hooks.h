#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "weft/core/tensor.h"

namespace weft {

namespace detail {
struct Hook;
}

/// What `Tensor::register_hook` returns. The hook stays when its handle goes.
class WEFT_API HookHandle {
 public:
  /// Stops the hook from being called.
  void remove();

 private:
  friend class Tensor;

  std::weak_ptr<detail::Hook> hook_;
};

template <class Hook>
HookHandle Tensor::register_hook(Hook hook) const {
  if constexpr (std::is_void_v<std::invoke_result_t<Hook&, const Tensor&>>) {
    return add_hook([hook = std::move(hook)](const Tensor& gradient) mutable {
      hook(gradient);
      return Tensor();
    });
  } else {
    return add_hook(std::move(hook));
  }
}

}  // namespace weft
