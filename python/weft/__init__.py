"""Tensors and autograd, with PyTorch's names and keywords."""

from weft._core import *  # noqa: F403
from weft._core import DType
from weft._errors import AutogradError as AutogradError
from weft._errors import DeviceError as DeviceError
from weft._errors import DTypeError as DTypeError
from weft._errors import Error as Error
from weft._errors import IndexError as IndexError
from weft._errors import IoError as IoError
from weft._errors import OutOfMemory as OutOfMemory
from weft._errors import ShapeError as ShapeError
from weft._grad_mode import enable_grad as enable_grad
from weft._grad_mode import no_grad as no_grad
from weft._results import ValuesAndIndices as ValuesAndIndices

bool = DType.bool
uint8 = DType.uint8
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64
