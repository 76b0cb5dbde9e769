"""Unary, binary and ternary ops, activations, operators and writes."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from inputs import ANY, DTYPES, FLOATS, INTEGERS, TAME, USUAL, Draw, Input, Shape
from table import Call, Row, rows, shared, write

Keywords = Sequence[Any]


def unary(**keywords: Keywords) -> Callable[[Draw], Call]:
    return lambda d: Call(d.tensor(values=ANY), **d.some(**keywords))


def operand(d: Draw, shape: Shape, dtype: torch.dtype, values: Sequence[str] = ANY) -> Input:
    return d.tensor(d.broadcasting_to(shape), dtype if d.flag() else d.pick(DTYPES), values)


def binary(
    usual: Sequence[torch.dtype] = FLOATS,
    numbers: str = "right",
    values: Sequence[str] = ANY,
    **keywords: Keywords,
) -> Callable[[Draw], Call]:
    """`numbers` says on which side PyTorch takes a number: "neither", "right" or "either"."""

    def draw(d: Draw) -> Call:
        x = d.tensor(dtype=d.dtype(usual), values=values)
        if numbers != "neither" and d.integer(0, 3) == 3:
            pair: tuple[Any, Any] = x, d.number()
            swap = numbers == "either" and d.flag()
        else:
            pair = x, operand(d, x.shape, x.dtype, values)
            swap = d.flag()
        return Call(*(pair[::-1] if swap else pair), **d.some(**keywords))

    return draw


def assignment(usual: Sequence[torch.dtype], **keywords: Keywords) -> Callable[[Draw], Call]:
    def draw(d: Draw) -> Call:
        x = d.tensor(dtype=d.dtype(usual))
        other = d.number() if d.integer(0, 3) == 3 else operand(d, x.shape, x.dtype, USUAL)
        return Call(x, other, **d.some(**keywords))

    return draw


def clamp(d: Draw) -> Call:
    x = d.tensor(values=ANY)
    if d.flag():
        return Call(x, **d.some(min=[d.number()], max=[d.number()]))
    return Call(x, **{end: operand(d, x.shape, x.dtype) for end in ("min", "max") if d.flag()})


def where(d: Draw) -> Call:
    shape, dtype = d.shape(), d.dtype()
    a, b = (d.number() if d.integer(0, 3) == 3 else operand(d, shape, dtype) for _ in range(2))
    return Call(d.tensor(d.broadcasting_to(shape), d.like(torch.bool)), a, b)


def lerp(d: Draw) -> Call:
    x = d.tensor()
    end, weight = (d.tensor(d.broadcasting_to(x.shape), d.like(x.dtype)) for _ in range(2))
    return Call(x, end, weight if d.flag() else d.number())


def addcmul(d: Draw) -> Call:
    x = d.tensor()
    a, b = (operand(d, x.shape, x.dtype, USUAL) for _ in range(2))
    return Call(x, a, b, **d.some(value=[2, -1, 0, 0.5]))


def close(d: Draw) -> Call:
    x = d.tensor()
    y = x if d.flag() else d.tensor(d.broadcasting_to(x.shape), d.like(x.dtype))
    return Call(x, y, **d.some(rtol=[0, 0.25], atol=[0, 1.0], equal_nan=[True]))


def fill(d: Draw) -> Call:
    return Call(d.tensor(), d.pick([d.number(), 300, -200, 1e10, float("nan"), float("inf")]))


def copy(d: Draw) -> Call:
    x = d.tensor()
    # Converting a real number that an integer dtype cannot hold is undefined.
    source = d.tensor(d.broadcasting_to(x.shape), values=ANY if x.dtype in FLOATS else TAME)
    return Call(x, source)


def convert(d: Draw) -> Call:
    dtype = d.pick(DTYPES)
    return Call(d.tensor(values=TAME if dtype in INTEGERS else ANY), dtype)


def operators(names: str, draw: Callable[[Draw], Call], match: str) -> list[Row]:
    dunders = [f"__{name}__" for name in names.split()]
    return [shared(name, draw, match, getattr(operator, name)) for name in dunders]


def assignments(names: str, usual: Sequence[torch.dtype]) -> list[Row]:
    def row(name: str) -> Row:
        apply = getattr(operator, name)
        return shared(name, assignment(usual), "summed", lambda x, y: apply(x.clone(), y))

    return [row(f"__i{name}__") for name in names.split()]


def log1pexp(x: torch.Tensor) -> torch.Tensor:
    real = x if x.is_floating_point() else x.float()
    return torch.nn.functional.softplus(real, threshold=40)


def to_unit_float(x: torch.Tensor) -> torch.Tensor:
    if x.dtype != torch.uint8:
        raise TypeError("pixels are uint8")
    return x / 255


BITS = [*INTEGERS, torch.bool]
ALPHA = [2, -1, 0, 0.5]
ROWS = [
    *rows("abs neg sign ceil floor trunc frac relu", unary(), "exact"),
    *rows("isnan isinf isfinite logical_not bitwise_not", unary(), "exact"),
    *rows("reciprocal square sqrt rsqrt exp exp2 expm1 log log2 log10 log1p", unary(), "relative"),
    *rows("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", unary(), "relative"),
    *rows("sigmoid erf", unary(), "relative"),
    *rows("silu mish hardswish", unary()),
    Row("log1pexp", unary(), in_torch=log1pexp),
    Row(
        "to_unit_float",
        lambda d: Call(d.tensor(dtype=d.like(torch.uint8))),
        "exact",
        None,
        to_unit_float,
    ),
    Row("round", unary(decimals=[0, 1, 2, -1]), "relative"),
    Row("nan_to_num", unary(nan=[1.5, None], posinf=[9.0], neginf=[-7.0]), "exact"),
    Row("leaky_relu", unary(negative_slope=[0.2, 0.0, -1.5])),
    Row("elu", unary(alpha=[0.5, 2.0, -1.0])),
    Row("gelu", unary(approximate=["tanh", "none"])),
    Row("softplus", unary(beta=[2.0, 0.5, -1.0], threshold=[1.0, 5.0])),
    Row("hardtanh", unary(min_val=[-2, 0, -0.5, 2], max_val=[2, 1.5]), "exact"),
    *rows("add sub", binary(numbers="either", values=USUAL, alpha=ALPHA)),
    *rows("mul floor_divide remainder pow", binary(numbers="either"), "relative"),
    Row("div", binary(numbers="either", rounding_mode=[None, "trunc", "floor"]), "relative"),
    Row("fmod", binary(), "relative"),
    *rows("atan2 hypot", binary(numbers="neither"), "relative"),
    *rows("minimum maximum", binary(numbers="neither")),
    *rows("eq ne lt le gt ge", binary(), "exact"),
    *rows("logical_and logical_or logical_xor", binary(numbers="neither"), "exact"),
    *rows("bitwise_and bitwise_or bitwise_xor", binary(BITS, "either"), "exact"),
    *rows("bitwise_left_shift bitwise_right_shift", binary(BITS, "either"), "exact"),
    *rows("isclose allclose", close, "relative"),
    Row("clamp", clamp),
    Row("where", where, "exact"),
    Row("lerp", lerp),
    Row("addcmul", addcmul),
    *operators("neg abs invert", unary(), "exact"),
    *operators("add sub mul truediv floordiv mod pow", binary(numbers="either"), "relative"),
    *operators("eq ne lt le gt ge", binary(numbers="either"), "exact"),
    *operators("and or xor lshift rshift", binary(BITS, "either"), "exact"),
    *assignments("add sub mul truediv floordiv mod pow", FLOATS),
    *assignments("and or xor lshift rshift", BITS),
    write("add_", assignment(FLOATS, alpha=ALPHA), "summed"),
    write("sub_", assignment(FLOATS, alpha=ALPHA), "summed"),
    write("mul_", assignment(FLOATS), "relative"),
    write("div_", assignment(FLOATS), "relative"),
    write("lerp_", lerp, "summed"),
    write("clamp_", clamp, "summed"),
    write("zero_", unary()),
    write("fill_", fill),
    write("copy_", copy),
    shared("to", convert, "exact", lambda x, dtype: x.to(dtype)),
]
