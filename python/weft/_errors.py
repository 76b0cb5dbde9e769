"""The exceptions of weft/core/error.h. Each is also the built-in one that Python code expects."""

import builtins


class Error(RuntimeError):
    """The base of everything Weft raises."""


class ShapeError(Error):
    """Shapes that do not fit together."""


class DTypeError(Error):
    """A dtype that the op does not take."""


class DeviceError(Error):
    """A device that cannot be had, or tensors on different devices."""


class IndexError(Error, builtins.IndexError):
    """An index, a label or a dimension that is out of range."""


class AutogradError(Error):
    """A gradient that cannot be computed, or could not be trusted."""


class IoError(Error, OSError):
    """A file that is missing, damaged, of the wrong kind or unwritable."""


class OutOfMemory(Error, MemoryError):
    """A device has no room for a tensor."""
