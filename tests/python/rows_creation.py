"""Ops that make tensors. test_random.py checks the values of the random ones."""

import math
from typing import Any

import torch
from inputs import ANY, DTYPES, TAME, Draw, Input
from table import Call, Row, rows, write


def options(d: Draw) -> dict[str, Any]:
    return d.some(dtype=DTYPES, device=["cpu"]) | ({"requires_grad": True} if d.rarely() else {})


def tensor(d: Draw) -> Call:
    chosen = options(d)
    values = ANY if chosen.get("dtype", torch.float32).is_floating_point else TAME
    return Call(d.tensor(d.shape(0, 3), values=values).elements().tolist(), **chosen)


def shaped(d: Draw) -> Call:
    shape = d.shape()
    return Call(*(shape if shape and d.flag() else [shape]), **options(d))


def alike(d: Draw) -> Call:
    return Call(d.tensor(), **options(d))


def fill_value(d: Draw) -> float:
    return d.pick([300, -200, 1e10, math.nan, -math.inf]) if d.rarely() else d.number()


def arange(d: Draw) -> Call:
    ends: list[float] = [5, 0, 1, -3, 40, 2.5, -0.75, 7.0]
    steps: list[float] = [1, 2, -1, 3, 0.5, 0.1, -0.25, 0]
    arguments = [d.pick(ends), d.pick(ends), d.pick(steps)]
    return Call(*arguments[: d.integer(1, 3)], **options(d))


def spaced(d: Draw, **keywords: Any) -> Call:
    chosen = options(d)
    # Converting a negative real number to uint8 is undefined.
    ends = [0, 1, 2, 0.5, 1.75, *([] if chosen.get("dtype") == torch.uint8 else [-1])]
    return Call(d.pick(ends), d.pick(ends), d.integer(-1, 40), **d.some(**keywords), **chosen)


def eye(d: Draw) -> Call:
    return Call(*(d.size() - d.rarely() for _ in range(d.integer(1, 2))), **options(d))


def band(least_rank: int, most_rank: int) -> Any:
    def draw(d: Draw) -> Call:
        shape = d.shape() if d.rarely() else d.shape(least_rank, most_rank)
        return Call(d.tensor(shape, values=ANY), **d.some(diagonal=[d.integer(-6, 6)]))

    return draw


def meshgrid(d: Draw) -> Call:
    dtype = d.dtype()
    vectors = [d.tensor(d.shape(0, 1 + d.rarely()), d.like(dtype)) for _ in range(d.integer(1, 3))]
    return Call(*(vectors if d.flag() else [vectors]), **d.some(indexing=["ij", "xy"]))


def randint(d: Draw) -> Call:
    bounds = [d.pick([0, -5, 1, 3]), d.pick([2, 1, 100, 300])]
    return Call(*bounds[d.integer(0, 1) :], d.shape(), **options(d))


def probabilities(d: Draw, shape: tuple[int, ...]) -> Input:
    values = [d.pick([0.5, 0.25, 1.0]) for _ in range(math.prod(shape))]
    if values and d.rarely():
        values[0] = d.pick([-0.5, math.nan])
    return Input(shape, d.dtype() if min(values, default=0) >= 1 else torch.float32, tuple(values))


def multinomial(d: Draw) -> Call:
    weights = probabilities(d, tuple(d.size() for _ in range(d.pick([1, 2, 1, 2, 0, 3]))))
    return Call(weights, d.size(), **d.some(replacement=[True]))


def refill(*parameters: list[float]) -> Any:
    return lambda d: Call(d.tensor(), *(d.pick(choices) for choices in parameters))


ROWS = [
    Row("tensor", tensor, "exact"),
    *rows("zeros ones", shaped, "exact"),
    *rows("zeros_like ones_like", alike, "exact"),
    *rows("empty rand randn", shaped, "shape"),
    *rows("empty_like rand_like randn_like", alike, "shape"),
    Row("full", lambda d: Call(d.shape(), fill_value(d), **options(d)), "exact"),
    Row("full_like", lambda d: Call(d.tensor(), fill_value(d), **options(d)), "exact"),
    Row("arange", arange),
    Row("linspace", spaced),
    Row("logspace", lambda d: spaced(d, base=[2.0, 0.5])),
    Row("eye", eye, "exact"),
    Row("diag", band(1, 2), "exact"),
    *rows("tril triu", band(2, 4), "exact"),
    Row("meshgrid", meshgrid, "exact"),
    Row("randint", randint, "shape"),
    Row("randperm", lambda d: Call(d.pick([5, 0, 1, 300, -1]), **options(d)), "shape"),
    Row("bernoulli", lambda d: Call(probabilities(d, (d.size(), d.size()))), "shape"),
    Row("multinomial", multinomial, "shape"),
    write("uniform_", refill([0.0, -2.0, 3.0], [1.0, 3.0]), "shape"),
    write("normal_", refill([0.0, 3.0], [1.0, 0.0, -1.0]), "shape"),
    write("exponential_", refill([1.0, 2.5, 0.0, -1.0]), "shape"),
]
