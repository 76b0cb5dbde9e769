#pragma once

#include <string_view>

#include "core/dtype.h"
#include "core/fail.h"
#include "weft/core/device.h"
#include "weft/core/scalar.h"

// Checks that several op families make. `role` is what the op's documentation calls the tensor.
namespace weft {

inline void require_floating(std::string_view op, std::string_view role, DType dtype) {
  if (!is_floating_point(dtype)) {
    fail<DTypeError>("{}: {} is {}, but must be floating point; convert it with to(float32){}", op,
                     role, dtype, dtype == uint8 ? ", or pixels with to_unit_float()" : "");
  }
}

inline void require_same_dtype(std::string_view op, std::string_view role_a, DType a,
                               std::string_view role_b, DType b) {
  if (a != b) {
    fail<DTypeError>("{}: {} is {} but {} is {}; convert one with to()", op, role_a, a, role_b, b);
  }
}

inline void require_not_bool(std::string_view op, DType dtype) {
  if (dtype == bool_) fail<DTypeError>("{}: does not take bool; convert it with to()", op);
}

inline void require_same_device(std::string_view op, Device a, Device b) {
  if (a != b) {
    fail<DeviceError>("{}: got tensors on {} and on {}; move them to one device with to()", op, a,
                      b);
  }
}

/// Throws unless `value` is from 0 to 1.
inline void require_share(std::string_view op, std::string_view role, double value) {
  if (!(value >= 0 && value <= 1)) {
    fail<Error>("{}: {} is {}, but must be from 0 to 1", op, role, value);
  }
}

/// Rejects a factor that a tensor of integers cannot be scaled by.
inline void require_factor_fits(std::string_view op, std::string_view role, Scalar factor,
                                DType dtype) {
  if (is_floating_point(factor.dtype()) && !is_floating_point(dtype)) {
    fail<DTypeError>("{}: {} is {}, but must be an integer for {} tensors", op, role,
                     factor.to<double>(), dtype);
  }
}

}  // namespace weft
