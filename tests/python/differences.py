"""The ways in which Weft deliberately differs from PyTorch. Each quotes its line in docs/ops/."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import torch
from inputs import FLOATS, Input
from table import Call


@dataclass(frozen=True)
class Difference:
    ops: str
    how: str  # A regular expression for the start of the complaint.
    documented_as: str
    when: Callable[[Call], bool] = lambda call: True


def holds(test: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[Call], bool]:
    """Whether an element of some input passes the test."""
    return lambda call: any(test(x.arranged().double()).any() for x in call.inputs())


def has_extremes(call: Call) -> bool:
    return any(x.values == "extreme" for x in call.inputs())


def has_empty_input(call: Call) -> bool:
    shapes = [x.shape for x in call.inputs()] or [call.args, call.args[0]]
    return any(isinstance(shape, tuple) and 0 in shape for shape in shapes)


def has_bool_operand(call: Call) -> bool:
    return any(isinstance(x, bool) or getattr(x, "dtype", None) == torch.bool for x in call.args)


def has_one_element(call: Call) -> bool:
    x = call.args[0]
    return math.prod(x.shape if isinstance(x, Input) else x) == 1


def mixes_dtypes(call: Call) -> bool:
    return len({x.dtype for x in call.inputs()}) > 1


def has_no_dims(call: Call) -> bool:
    return call.kwargs.get("dim") == []


def has_too_few_elements(call: Call) -> bool:
    shape = call.args[0].shape
    dim = call.kwargs.get("dim", [])
    dims = [dim] if isinstance(dim, int) else dim
    count = math.prod([shape[d] for d in dims] if dims and shape else shape)
    return bool(count <= call.kwargs.get("correction", 1))


def scatters_twice(call: Call) -> bool:
    index = torch.atleast_1d(call.args[2].arranged()).sort(call.args[1]).values
    return bool((index.diff(dim=call.args[1]) == 0).any())


def assigns_twice(call: Call) -> bool:
    x, index, _ = call.args
    entries = tuple(e.arranged() if isinstance(e, Input) else e for e in index)
    places = torch.arange(math.prod(x.shape)).reshape(x.shape)[entries]
    return bool(places.unique().numel() < places.numel())


def has_larger_source(call: Call) -> bool:
    return bool(call.args[3].shape != call.args[2].shape)


def to_integers(call: Call) -> bool:
    return call.kwargs.get("dtype", torch.float32) not in FLOATS


WEFT = "only Weft refuses: "
TORCH = "only PyTorch refuses: "
BACKWARD = "in the backward pass, only PyTorch refuses: "
VALUE = r"result \d has value"
GRADIENT = r"gradient \d has value"
TRANSPOSED = "conv_transpose1d conv_transpose2d"
has_nan = holds(torch.isnan)
has_non_finite = holds(lambda x: ~x.isfinite())

POWERS = "pow __pow__ __ipow__"
REMAINDERS = "fmod remainder __mod__ __imod__"
SCATTERS = "scatter scatter_add scatter_reduce"
PRODUCTS = "matmul __matmul__ addmm linear dot outer cross cdist tensordot einsum"

DIFFERENCES = [
    # Elementwise
    Difference("hardswish", VALUE + r".* not inf", "`hardswish` above a sixth", has_extremes),
    Difference("hardtanh elu hardswish", GRADIENT, "`hardswish` at NaN", has_nan),
    Difference(REMAINDERS, VALUE + r".* not nan", "where `a / b` overflows", has_extremes),
    Difference(
        "floor_divide __floordiv__ __ifloordiv__",
        BACKWARD + "derivative",
        "The gradient of `floor_divide`",
    ),
    Difference(
        "lerp lerp_ isclose allclose", TORCH, "Operands of different dtypes in `lerp`", mixes_dtypes
    ),
    Difference("addcmul", WEFT + ".*must be an integer", "A fractional `.value` in `addcmul`"),
    Difference("remainder __mod__", BACKWARD + "derivative", "`remainder` of a number"),
    Difference(POWERS + " atan2 lerp lerp_", BACKWARD + ".*bool tensor", "a bool operand"),
    Difference(
        "round",
        TORCH + ".*not implemented",
        "`round` of integers",
        lambda call: call.kwargs == {"decimals": 0},
    ),
    Difference(
        "hypot fmod", GRADIENT + r".* not (-?inf|nan)", "The gradient of `hypot`", has_extremes
    ),
    Difference(
        "__truediv__",
        VALUE,
        "A number divided by a tensor",
        lambda call: has_extremes(call) and not isinstance(call.args[0], Input),
    ),
    Difference(
        POWERS,
        GRADIENT,
        "The gradient of `pow(x, -0.5)`",
        lambda call: (
            call.args[1] == -0.5 and holds(lambda x: x.signbit() & ((x == 0) | x.isinf()))(call)
        ),
    ),
    Difference(POWERS, GRADIENT, "a bool operand", lambda call: any(x is False for x in call.args)),
    Difference(POWERS, WEFT + ".*does not take bool", "`pow` of a bool tensor", has_bool_operand),
    Difference(
        "clamp clamp_ hardtanh", WEFT + ".*outside the range", "that an integer dtype cannot hold"
    ),
    Difference("where", WEFT + ".*condition is uint8", "A uint8 condition"),
    Difference(
        "fill_ full full_like",
        WEFT + ".*does not fit in float16",
        "a tensor of one element",
        has_one_element,
    ),
    # Reductions
    Difference("all any", "", "Empty `dims` mean every dimension", has_no_dims),
    Difference("logsumexp", TORCH, "`logsumexp` may be given none", has_no_dims),
    Difference(
        "sum nansum cumsum", TORCH + "Autograd not support", "An integer `dtype`", to_integers
    ),
    Difference("cumsum", TORCH + ".*'Bool'", "the scans take `dtype` bool"),
    Difference("topk", TORCH + ".*bool", "`topk` also takes bool"),
    Difference("prod cumprod", GRADIENT, "multiply the other factors", has_non_finite),
    Difference("var std", GRADIENT, "`correction` is at least the count", has_too_few_elements),
    Difference("var std", GRADIENT, "With empty `dims`", has_no_dims),
    Difference(
        "var std norm normalize cdist",
        GRADIENT,
        "slice that holds NaN or an infinity",
        has_non_finite,
    ),
    Difference("norm", "requires_grad", "0 is not tracked", lambda call: call.kwargs.get("p") == 0),
    Difference("norm", TORCH + ".*matrix_norm", "There are no matrix norms"),
    Difference(
        "norm",
        TORCH + ".*Expected a floating",
        "or convert integers",
        lambda call: "dtype" in call.kwargs,
    ),
    # Shapes
    Difference("scatter", GRADIENT, "The last wins, and only it gets a gradient", scatters_twice),
    Difference(
        "__setitem__", GRADIENT, "The last wins, and only it gets a gradient", assigns_twice
    ),
    Difference(
        SCATTERS, BACKWARD, "no gradient for a `src` larger than `index`", has_larger_source
    ),
    Difference(
        "gather " + SCATTERS,
        WEFT,
        "dtype of an empty `index`",
        lambda call: 0 in call.args[2].shape,
    ),
    Difference(
        "scatter_reduce",
        GRADIENT,
        "an excluded element that ties dilutes the gradient",
        lambda call: call.args[4] in ("amax", "amin") and "include_self" in call.kwargs,
    ),
    Difference(
        "pad", TORCH + "(Padding size . is not supported|Expected .D or .D)", "They pad any"
    ),
    Difference("pad", TORCH + "Calculated output", "refuse to crop a dimension to nothing"),
    Difference("pad", TORCH + ".*not implemented for 'Bool'", "`replicate` refuse bool"),
    Difference(
        "masked_fill",
        TORCH + "value cannot be converted",
        "a 0-d tensor's value overflows",
        lambda call: isinstance(call.args[2], Input),
    ),
    Difference("index_select", TORCH + ".*Index to scalar", "`index_select` of a 0-d tensor"),
    Difference("index_add", WEFT + ".*must be an integer", "A fractional `alpha`"),
    Difference(
        "scatter_reduce",
        GRADIENT,
        "slice that holds NaN or an infinity",
        lambda call: call.args[4] == "prod" and has_non_finite(call),
    ),
    Difference("masked_fill", TORCH + "Autograd not support", "An integer `dtype`"),
    Difference(
        "repeat_interleave",
        WEFT + ".*repeats is int16",
        "A `repeats` of one element",
        lambda call: math.prod(call.args[1].shape) == 1,
    ),
    # Products
    Difference("addmm", WEFT + ".*must be an integer", "A fractional `alpha`"),
    Difference("linear", WEFT + ".*must be floating", "`linear` refuses integers"),
    Difference("linear", WEFT + ".*but bias is", "a `bias` of another dtype"),
    Difference(
        "cdist",
        TORCH + ".*(floating-point dtypes|not implemented)",
        "takes half types, and integers",
    ),
    Difference(
        "cdist",
        VALUE + " nan",
        "passes NaN on",
        lambda call: call.kwargs == {"p": math.inf} and has_non_finite(call),
    ),
    Difference(
        "einsum",
        f"result 0 has dtype|{TORCH}expected scalar type",
        "integers keep their dtype",
        lambda call: any(x.dtype not in FLOATS for x in call.inputs()),
    ),
    Difference("einsum", WEFT + ".*convert one", "Mixed dtypes throw", mixes_dtypes),
    # Networks
    Difference(
        TRANSPOSED, WEFT + ".*crops away", "padding that leaves a transposed convolution no"
    ),
    Difference(
        TRANSPOSED, WEFT + ".*output_padding", "checked even for an empty batch", has_empty_input
    ),
    Difference("nll_loss", BACKWARD + ".*must be contiguous", "has a gradient in every layout"),
    Difference("binary_cross_entropy", "second gradient", "has no added epsilon"),
    # Creation
    Difference(
        "arange", WEFT + ".*start or step", "refuses a fractional start or step", to_integers
    ),
    Difference("linspace logspace", WEFT + ".*count in bool", "refuse bool"),
    Difference(
        "randint randperm", WEFT + ".*cannot hold every integer", "cannot hold every integer"
    ),
    Difference("randperm", TORCH + ".*'Bool'", "`randperm` takes bool"),
    # Empty tensors
    Difference(
        PRODUCTS + " softmax log_softmax repeat_interleave roll index_add multinomial"
        " randn randn_like normal_ exponential_",
        WEFT + ".*(convert|must be|out of range)",
        "checked even when a tensor is empty",
        has_empty_input,
    ),
    Difference(
        "index_select index_add __getitem__ __setitem__",
        f"({TORCH}|{BACKWARD}).*out of (DATA )?bounds",
        "an index that selects no element",
        has_empty_input,
    ),
]


def is_listed(op: str, call: Call, how: str) -> bool:
    return any(
        op in each.ops.split() and re.match(each.how, how) and each.when(call)
        for each in DIFFERENCES
    )
