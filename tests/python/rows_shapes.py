"""Views, shape ops, index ops and subscripts."""

import math
from typing import Any

import torch
from inputs import ANY, Draw, Input, Shape, resized, size_along
from table import Call, Row, method, rows, shared, write


def new_shape(d: Draw, shape: Shape) -> list[int]:
    """Nearly always as many elements, with the sizes regrouped."""
    sizes = [1]
    for size in shape if d.flag() else [shape[i] for i in d.order(len(shape))]:
        for factor in (2, size // 2) if size > 2 and size % 2 == 0 else (size,):
            sizes = [*sizes, factor] if d.flag() else [*sizes[:-1], sizes[-1] * factor]
    if d.flag():
        sizes[d.integer(0, len(sizes) - 1)] = -1
    return list(d.near(tuple(sizes)))


def reshape(d: Draw) -> Call:
    x = d.tensor()
    return Call(x, new_shape(d, x.shape))


def expand(d: Draw) -> Call:
    shape = d.shape()
    x = d.tensor(d.broadcasting_to(shape))
    # PyTorch would give a 0-d tensor a size of -1.
    return Call(x, [-1 if x.shape and d.rarely() else size for size in shape])


def permute(d: Draw) -> Call:
    x = d.tensor()
    rank = len(x.shape)
    return Call(x, [d.dim(rank) if d.rarely() else i - rank * d.flag() for i in d.order(rank)])


def two_dims(d: Draw) -> Call:
    x = d.tensor()
    return Call(x, d.dim(len(x.shape)), d.dim(len(x.shape)))


def squeeze(d: Draw) -> Call:
    x = d.tensor(tuple(1 if d.flag() else size for size in d.shape()))
    return Call(x, **d.some(dim=[d.dims(len(x.shape))]))


def unsqueeze(d: Draw) -> Call:
    x = d.tensor()
    return Call(x, d.dim(len(x.shape) + 1))


def narrow(d: Draw) -> Call:
    x = d.tensor()
    dim = d.dim(len(x.shape))
    size = size_along(x.shape, dim)
    return Call(x, dim, d.integer(-size - 1, size), d.integer(0, size // 2 + 1))


def cat(d: Draw) -> Call:
    shape, dtype = d.shape(), d.dtype()
    dim = d.dim(len(shape))
    shapes = [(0,) if d.rarely() else resized(shape, dim, d.size()) for _ in range(d.integer(1, 4))]
    return Call([d.tensor(d.near(each), d.like(dtype), ANY) for each in shapes], dim)


def stack(d: Draw) -> Call:
    shape, dtype = d.shape(), d.dtype()
    parts = [d.tensor(d.near(shape), d.like(dtype), ANY) for _ in range(d.integer(1, 4))]
    return Call(parts, **d.some(dim=[d.dim(len(shape) + 1)]))


def split(d: Draw) -> Call:
    x = d.tensor()
    dim = d.dim(len(x.shape))
    size = size_along(x.shape, dim)
    first = d.integer(0, size)
    return Call(x, d.pick([d.size(), list(d.near((first, 0, size - first)))]), dim)


def chunk(d: Draw) -> Call:
    x = d.tensor()
    return Call(x, d.size(), **d.some(dim=[d.dim(len(x.shape))]))


def unbind(d: Draw) -> Call:
    x = d.tensor()
    return Call(x, **d.some(dim=[d.dim(len(x.shape))]))


def diagonal(d: Draw) -> Call:
    x = d.tensor(d.shape(1))
    rank = len(x.shape)
    return Call(x, **d.some(offset=[d.integer(-5, 5)], dim1=[d.dim(rank)], dim2=[d.dim(rank)]))


def repeat(d: Draw) -> Call:
    x = d.tensor(d.shape(0, 3))
    count = max(0, len(x.shape) + d.pick([0, 0, 1, 2, -1]))
    return Call(x, [d.pick([1, 2, 3, 1, 2, 0]) for _ in range(count)])


def repeat_interleave(d: Draw) -> Call:
    x = d.tensor(d.shape(0, 3))
    along = d.some(dim=[d.dim(len(x.shape))])
    size = size_along(x.shape, along["dim"]) if along else math.prod(x.shape)
    counts = d.indices(d.pick([d.near((size,)), (size,), (1,), ()]), 4, index_dtype(d))
    return Call(x, d.pick([counts, d.integer(-1, 3)]), **along)


def flip(d: Draw) -> Call:
    x = d.tensor()
    dims = d.dims(len(x.shape))
    return Call(x, dims if isinstance(dims, list) else [dims])


def roll(d: Draw) -> Call:
    x = d.tensor()
    if d.integer(0, 3) == 3:
        return Call(x, d.integer(-9, 9))
    dims = [d.dim(len(x.shape)) for _ in range(d.integer(1, 3))]
    return Call(x, [d.integer(-9, 9) for _ in range(len(dims) + d.rarely())], dims)


def pad(d: Draw) -> Call:
    mode = d.pick(["constant", "reflect", "replicate", "circular"])
    padded = d.integer(1, 3)
    x = d.tensor(d.shape() if d.rarely() else d.shape(padded + 1, padded + 2))
    amounts = [d.pick([1, 0, 2, 1, 0, -1, 3]) for _ in range(2 * padded + d.rarely())]
    return Call(x, amounts, mode, **(d.some(value=[d.number()]) if mode == "constant" else {}))


def index_dtype(d: Draw) -> torch.dtype:
    return torch.int16 if d.rarely() else d.pick([torch.int64, torch.int32])


def index_select(d: Draw) -> Call:
    x = d.tensor()
    dim = d.dim(len(x.shape))
    return Call(x, dim, d.indices(d.shape(0, 1), size_along(x.shape, dim), index_dtype(d)))


def index_add(d: Draw) -> Call:
    x, dim, index = index_select(d).args
    source = d.tensor(d.near(resized(x.shape, dim, math.prod(index.shape))), d.like(x.dtype))
    return Call(x, dim, index, source, **d.some(alpha=[2, -1, 0.5]))


def gather(d: Draw) -> Call:
    x = d.tensor()
    dim = d.dim(len(x.shape))
    shape = resized(tuple(max(0, size - d.integer(0, 3) // 3) for size in x.shape), dim, d.size())
    return Call(x, dim, d.indices(d.near(shape), size_along(x.shape, dim), index_dtype(d)))


def scatter_tensor(d: Draw) -> Call:
    x, dim, index = gather(d).args
    larger = d.integer(0, 3) // 3
    return Call(
        x, dim, index, d.tensor(d.near(tuple(n + larger for n in index.shape)), d.like(x.dtype))
    )


def scatter(d: Draw) -> Call:
    return scatter_tensor(d) if d.flag() else Call(*gather(d).args, value=d.number())


def scatter_reduce(d: Draw) -> Call:
    reduce = d.pick(["sum", "prod", "mean", "amax", "amin"])
    return Call(*scatter_tensor(d).args, reduce, **d.some(include_self=[False]))


def masked_select(d: Draw) -> Call:
    shape = d.shape()
    x = d.tensor(d.broadcasting_to(shape))
    return Call(x, d.tensor(d.broadcasting_to(shape), d.like(torch.bool)))


def masked_fill(d: Draw) -> Call:
    x, mask = masked_select(d).args
    return Call(x, mask, d.tensor((), d.like(x.dtype), ["whole"]) if d.flag() else d.number())


def one_hot(d: Draw) -> Call:
    classes = d.size()
    return Call(d.indices(d.shape(0, 3), classes, torch.int64), **d.some(num_classes=[classes, -1]))


def bound(d: Draw, size: int) -> int | None:
    return d.integer(-size - 2, size + 2) if d.flag() else None


def subscript(d: Draw, shape: Shape, tensors: bool = True) -> tuple[Any, ...]:
    """Integers, slices, None and an ellipsis; and with `tensors`, lists, positions and masks."""
    entries: list[Any] = []
    picks = tuple(d.size() for _ in range(d.integer(1, 2)))
    dim = 0
    while dim < len(shape) and d.integer(0, 5) < 5:
        size = shape[dim]
        kinds = ["slice", "integer", "slice", "new", "rest"]
        kind = d.pick([*kinds, "positions", "positions", "list", "mask"] if tensors else kinds)
        taken = 1
        if kind == "slice":
            entries.append(slice(bound(d, size), bound(d, size), d.pick([None, 1, 2, 3])))
        elif kind == "integer":
            entries.append(size if d.rarely() or size == 0 else d.integer(-size, size - 1))
        elif kind == "positions":
            entries.append(d.indices(d.broadcasting_to(picks), size, torch.int64, -size))
        elif kind == "list":
            entries.append([d.integer(-size, max(0, size - 1)) for _ in range(picks[-1])])
        elif kind == "mask":
            taken = d.integer(0, min(2, len(shape) - dim))
            entries.append(d.tensor(d.near(shape[dim : dim + taken]), torch.bool))
        elif kind == "rest" and ... not in entries:
            taken = d.integer(0, len(shape) - dim)
            entries.append(...)
        else:
            taken = 0
            entries.append(None)
        dim += taken
    if ... in entries:
        entries += [slice(None)] * (len(shape) - dim)
    return tuple(entries)


def get(d: Draw) -> Call:
    x = d.tensor()
    return Call(x, subscript(d, x.shape))


def put(d: Draw) -> Call:
    x, index = get(d).args
    try:
        entries = tuple(e.arranged() if isinstance(e, Input) else e for e in index)
        shape = tuple(torch.zeros(x.shape)[entries].shape)
    except (IndexError, RuntimeError):
        shape = ()
    if d.integer(0, 3) == 3:
        return Call(x, index, d.number())
    return Call(x, index, d.tensor(d.broadcasting_to(shape), x.dtype))


def any_tensor(d: Draw) -> Call:
    return Call(d.tensor(values=ANY))


ROWS = [
    *rows("clone detach nonzero", any_tensor, "exact"),
    *rows("flatten transpose", two_dims, "exact"),
    method("contiguous", any_tensor),
    method("view", reshape),
    method("expand", expand),
    Row("reshape", reshape, "exact"),
    Row("permute", permute, "exact"),
    Row("squeeze", squeeze, "exact"),
    Row("unsqueeze", unsqueeze, "exact"),
    Row("narrow", narrow, "exact"),
    Row("cat", cat, "exact"),
    Row("stack", stack, "exact"),
    Row("split", split, "exact"),
    Row("chunk", chunk, "exact"),
    Row("unbind", unbind, "exact"),
    Row("diagonal", diagonal, "exact"),
    Row("repeat", repeat, "exact", in_torch=torch.Tensor.repeat),
    Row("repeat_interleave", repeat_interleave, "exact"),
    Row("flip", flip, "exact"),
    Row("roll", roll, "exact"),
    Row("pad", pad, "exact"),
    Row("index_select", index_select, "exact"),
    Row("index_add", index_add),
    Row("gather", gather, "exact"),
    Row("scatter", scatter, "exact"),
    Row("scatter_add", scatter_tensor),
    Row("scatter_reduce", scatter_reduce),
    Row("masked_fill", masked_fill, "exact"),
    Row("masked_select", masked_select, "exact"),
    Row("one_hot", one_hot, "exact"),
    shared("__getitem__", get, "exact", lambda x, index: x[index]),
    write("__setitem__", put),
]
