"""Products."""

import math
import operator

import torch
from inputs import FLOATS, TAME, USUAL, Draw, Input, Shape
from table import Call, Row, shared


def factors(d: Draw, *shapes: Shape) -> list[Input]:
    """Tensors that nearly always have these shapes, and one dtype."""
    dtype = d.dtype([*FLOATS, torch.int32, torch.int64])
    values = USUAL if d.integer(0, 3) == 3 else TAME
    return [d.tensor(d.near(shape), d.like(dtype), values) for shape in shapes]


def length(d: Draw) -> int:
    return d.integer(8, 70) if d.integer(0, 3) == 3 else d.size()


def batch(d: Draw) -> Shape:
    return tuple(d.size() for _ in range(d.integer(0, 2)))


def matmul(d: Draw) -> Call:
    outer, inner = batch(d), length(d)
    a = (inner,) if d.integer(0, 3) == 3 else (*d.broadcasting_to(outer), length(d), inner)
    b = (inner,) if d.integer(0, 3) == 3 else (*d.broadcasting_to(outer), inner, length(d))
    return Call(*factors(d, a, b))


def addmm(d: Draw) -> Call:
    m, k, n = length(d), length(d), length(d)
    terms = factors(d, d.broadcasting_to((m, n)), (m, k), (k, n))
    return Call(*terms, **d.some(beta=[0, 2, 0.5], alpha=[-1, 2, 0.5]))


def linear(d: Draw) -> Call:
    k, n = length(d), length(d)
    return Call(*factors(d, (*batch(d), k), (n, k), *([(n,)] if d.flag() else [])))


def dot(d: Draw) -> Call:
    return Call(*factors(d, *[d.shape(0, 2) if d.rarely() else (length(d),)] * 2))


def outer(d: Draw) -> Call:
    return Call(*factors(d, d.shape(0, 2) if d.rarely() else (length(d),), (length(d),)))


def cross(d: Draw) -> Call:
    before, after = batch(d), batch(d)
    other = tuple(1 if d.rarely() else size for size in before)
    pair = factors(d, (*before, 3, *after), (*other, 3, *after))
    return Call(*pair, **d.some(dim=[len(before), -1 - len(after)]))


def cdist(d: Draw) -> Call:
    outer, k = batch(d), d.size()
    a, b = ((*d.broadcasting_to(outer), d.size(), k) for _ in range(2))
    return Call(*factors(d, a, b), **d.some(p=[1.0, 3.0, 0.0, 0.5, 1.5, math.inf]))


def tensordot(d: Draw) -> Call:
    left, inner, right = batch(d), batch(d), batch(d)
    a, b = (*left, *inner), (*inner, *right)
    if d.flag():
        return Call(*factors(d, a, b), dims=len(inner))
    p, q = d.order(len(a)), d.order(len(b))
    dims = (
        [p.index(len(left) + i) for i in range(len(inner))],
        [q.index(i) for i in range(len(inner))],
    )
    return Call(*factors(d, tuple(a[i] for i in p), tuple(b[i] for i in q)), dims=dims)


def einsum(d: Draw) -> Call:
    sizes = {letter: d.size() for letter in "ijkL"}
    outer = batch(d)
    terms, shapes = [], []
    for _ in range(d.integer(1, 3)):
        term = "".join(d.pick("ijkL") for _ in range(d.integer(0, 3)))
        shape = tuple(1 if d.rarely() else sizes[letter] for letter in term)
        if d.integer(0, 3) == 3:
            term, shape = "..." + term, (*d.broadcasting_to(outer), *shape)
        terms.append(term)
        shapes.append(shape)
    equation = ",".join(terms)
    if d.flag():
        kept = ["ijkL"[i] for i in d.order(4) if "ijkL"[i] in equation and d.flag()]
        equation += "->" + d.pick(["", "..."]) + "".join(kept)
    return Call(equation, *factors(d, *shapes))


ROWS = [
    Row("matmul", matmul, "products"),
    shared("__matmul__", matmul, "products", operator.matmul),
    Row("addmm", addmm),
    Row("linear", linear),
    Row("dot", dot),
    Row("outer", outer),
    Row("cross", cross),
    Row("cdist", cdist),
    Row("tensordot", tensordot),
    Row("einsum", einsum, "products"),
]
