#pragma once

#include <stdexcept>

#include "weft/core/export.h"

namespace weft {

/// The base of everything Weft throws. `what()` names the op, what it got and what to do.
/// An argument that is out of its range, such as a negative learning rate, throws this class
/// itself.
class WEFT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Shapes that do not fit together.
class WEFT_API ShapeError : public Error {
 public:
  using Error::Error;
};

/// A dtype that the op does not take.
class WEFT_API DTypeError : public Error {
 public:
  using Error::Error;
};

/// A device that cannot be had, or tensors on different devices.
class WEFT_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// An index, a label, a dimension or a name that is out of range.
class WEFT_API IndexError : public Error {
 public:
  using Error::Error;
};

/// A gradient that cannot be computed, or could not be trusted.
class WEFT_API AutogradError : public Error {
 public:
  using Error::Error;
};

/// A file that is missing, damaged, of the wrong kind or unwritable.
class WEFT_API IoError : public Error {
 public:
  using Error::Error;
};

/// A device has no room for a tensor, a graph or scratch. A standard container that cannot grow
/// throws `std::bad_alloc` instead.
class WEFT_API OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace weft
