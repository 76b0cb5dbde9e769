"""Reductions, scans, softmax and sorting."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from inputs import ANY, DTYPES, FLOATS, TAME, USUAL, Draw, Input, size_along
from table import Call, Row, rows


def reduction(
    dim: str = "any", values: Sequence[str] = USUAL, **keywords: Sequence[Any]
) -> Callable[[Draw], Call]:
    """`dim` is what PyTorch takes: "any", "several", "one or none" or "one"."""

    def draw(d: Draw) -> Call:
        chosen = d.some(**keywords)
        # Converting NaN to an integer is undefined.
        x = d.tensor(values=values if chosen.get("dtype", FLOATS[0]) in FLOATS else TAME)
        if dim in ("any", "one or none") and d.integer(0, 3) == 3:
            chosen.pop("keepdim", None)
            return Call(x, **chosen)
        rank = len(x.shape)
        return Call(x, dim=d.dim(rank) if dim.startswith("one") else d.dims(rank), **chosen)

    return draw


def product(dim: str, **keywords: Sequence[Any]) -> Callable[[Draw], Call]:
    """Few enough factors that no order of multiplying them overflows."""

    def draw(d: Draw) -> Call:
        x = d.tensor(tuple(d.pick([2, 3, 1, 0]) for _ in range(d.integer(0, 2))))
        if d.flag():
            x = d.tensor(d.shape(), d.pick([torch.float64, torch.int64, torch.int8, torch.bool]))
        elif dim == "one or none" and d.flag():
            return Call(x, **d.some(dtype=FLOATS))
        return Call(x, dim=d.dim(len(x.shape)), **d.some(**keywords))

    return draw


def extreme(d: Draw) -> Call:
    if d.integer(0, 4) < 4:
        return reduction("one or none", ANY, keepdim=[True])(d)
    x = d.tensor()
    return Call(x, d.tensor(d.broadcasting_to(x.shape)))


def spread(d: Draw) -> Call:
    if d.flag():
        return reduction(keepdim=[True], unbiased=[False, True])(d)
    return reduction(keepdim=[True], correction=[0, 2, 0.5])(d)


def ordering(d: Draw) -> Call:
    x = d.tensor(values=ANY)
    return Call(x, stable=True, **d.some(dim=[d.dim(len(x.shape))], descending=[True]))


def topk(d: Draw) -> Call:
    x: Input = d.tensor(values=ANY)
    dim = d.dim(len(x.shape))
    k = d.integer(0, size_along(x.shape, dim) + d.rarely())
    return Call(x, k, dim, **d.some(largest=[False], sorted=[True]))


def stable_topk(
    x: torch.Tensor, k: int, dim: int, largest: bool = True, sorted: bool = True
) -> Any:
    """PyTorch leaves open which of two equal elements it takes. Weft takes the first."""
    loose = torch.topk(x, k, dim, largest, sorted)
    if x.dim() == 0:
        return loose
    values, indices = (
        y.narrow(dim, 0, k) for y in x.sort(stable=True, dim=dim, descending=largest)
    )
    torch.testing.assert_close(values, loose.values, rtol=0, atol=0, equal_nan=True)
    return values, indices


ORDERS = [2, 1, 3, 0.5, 0, -1, math.inf, -math.inf]
ROWS = [
    *rows("sum nansum mean", reduction(keepdim=[True], dtype=DTYPES)),
    *rows("amax amin", reduction(values=ANY, keepdim=[True])),
    *rows("all any", reduction(values=ANY, keepdim=[True]), "exact"),
    *rows("argmax argmin", reduction("one or none", ANY, keepdim=[True]), "exact"),
    *rows("max min", extreme),
    *rows("var std", spread),
    Row("prod", product("one or none", keepdim=[True], dtype=[torch.float64])),
    Row("cumprod", product("one", dtype=[torch.float64])),
    Row("cumsum", reduction("one", dtype=DTYPES)),
    Row("logsumexp", reduction("several", keepdim=[True])),
    Row("norm", reduction(p=ORDERS, keepdim=[True], dtype=[torch.float64])),
    Row("normalize", reduction(p=ORDERS, eps=[0.5])),
    *rows("softmax log_softmax", reduction("one", dtype=FLOATS)),
    *rows("sort argsort", ordering, "exact"),
    Row("topk", topk, "exact", in_torch=stable_topk),
]
