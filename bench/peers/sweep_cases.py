"""Seeded shapes outside the benchmark, to show whether its speed is general."""

import math
import random
from collections.abc import Callable, Iterator
from typing import Any

Case = dict[str, Any]
Input = dict[str, Any]

SHORT = [2, 3, 5, 7]
SIDES = [13, 17, 31, 50, 61, 97, 127, 200, 251, 384, 509, 769, 1021]
CHANNELS = [3, 8, 19, 24, 32, 47, 64, 96, 131, 192]


def tensor(*shape: int, layout: str = "dense") -> Input:
    return {"shape": shape, "layout": layout}


def case(op: str, inputs: list[Input], *numbers: int, backward: bool = False) -> Case:
    return {"op": op, "inputs": inputs, "numbers": numbers, "backward": backward}


def some_shape(draw: random.Random) -> list[int]:
    """From a thousand to two million elements. One in four has a short inner axis."""
    while True:
        shape = [draw.choice(SIDES) for _ in range(draw.choice([2, 2, 3]))]
        if draw.random() < 0.25:
            shape.append(draw.choice(SHORT))
        if 1_000 <= math.prod(shape) <= 2_000_000:
            return shape


def some_layout(draw: random.Random) -> str:
    return draw.choice(["dense", "dense", "transposed", "sliced"])


def some_tensor(draw: random.Random) -> Input:
    return tensor(*some_shape(draw), layout=some_layout(draw))


def unary(draw: random.Random) -> Case:
    return case(draw.choice(["relu", "exp", "tanh", "sigmoid", "gelu"]), [some_tensor(draw)])


def binary(draw: random.Random) -> Case:
    first = some_tensor(draw)
    shape = first["shape"]
    other = draw.choice([shape, shape, shape[-1:], (*shape[:-1], 1)])
    layout = some_layout(draw) if other == shape else "dense"
    return case(draw.choice(["add", "mul"]), [first, tensor(*other, layout=layout)])


def along(draw: random.Random) -> Case:
    op = draw.choice(["sum", "sum", "amax", "argmax", "var", "cumsum", "softmax", "softmax"])
    x = some_tensor(draw)
    return case(op, [x], draw.randrange(len(x["shape"])))


def moving(draw: random.Random) -> Case:
    op = draw.choice(["contiguous", "cat", "index_select"])
    shape = some_shape(draw)
    dim = draw.randrange(len(shape))
    if op == "contiguous":
        return case(op, [tensor(*shape, layout=draw.choice(["transposed", "sliced"]))])
    if op == "cat":
        return case(op, [tensor(*shape), tensor(*shape, layout=some_layout(draw))], dim)
    indices = tensor(shape[dim], layout="indices") | {"limit": shape[dim] - 1}
    return case(op, [tensor(*shape), indices], dim)


def product(draw: random.Random) -> Case:
    rows, depth, columns = (draw.choice(SIDES) for _ in range(3))
    kind = draw.choice(["plain", "plain", "skinny", "batched", "linear", "linear"])
    if kind == "linear":
        rows = draw.choice([1, 1, 3, 8, rows, rows])
        inputs = [tensor(rows, depth), tensor(columns, depth), tensor(columns)]
        return case("linear", inputs, backward=draw.random() < 0.3)
    batch = []
    if kind == "skinny":
        rows, depth, columns = draw.sample([rows * 4, depth, draw.choice(SHORT)], 3)
    if kind == "batched":
        batch = [draw.choice([7, 31, 120])]
        rows, depth, columns = (draw.choice(SHORT + SIDES[:6]) for _ in range(3))
    a = tensor(*batch, rows, depth, layout=some_layout(draw))
    return case("matmul", [a, tensor(*batch, depth, columns, layout=some_layout(draw))])


def some_images(draw: random.Random) -> Input:
    while True:
        sides = [draw.choice([7, 13, 19, 30, 41, 61]) for _ in range(2)]
        shape = [draw.choice([1, 1, 3, 11]), draw.choice(CHANNELS), *sides]
        if math.prod(shape) <= 600_000:
            return tensor(*shape, layout=draw.choice(["channels_last", "channels_last", "dense"]))


def convolution(draw: random.Random) -> Case:
    x = some_images(draw)
    channels = x["shape"][1]
    depthwise = draw.random() < 0.2
    size = draw.choice([3, 5] if depthwise else [1, 1, 3, 3, 3, 5])
    filters, groups = (channels, channels) if depthwise else (draw.choice(CHANNELS), 1)
    weight = tensor(filters, channels // groups, size, size, layout=x["layout"])
    stride = draw.choice([1, 1, 2])
    return case("conv2d", [x, weight], stride, size // 2, groups, backward=draw.random() < 0.35)


def pooling(draw: random.Random) -> Case:
    return case("max_pool2d", [some_images(draw)], draw.choice([2, 3]), draw.choice([1, 2]))


def norm(draw: random.Random) -> Case:
    op = draw.choice(["layer_norm", "batch_norm"])
    x = tensor(*some_shape(draw)) if op == "layer_norm" else some_images(draw)
    size = x["shape"][-1 if op == "layer_norm" else 1]
    return case(op, [x, tensor(size), tensor(size)], backward=draw.random() < 0.5)


def attention(draw: random.Random) -> Case:
    batch, heads, width = draw.choice([1, 3]), draw.choice([2, 5]), draw.choice([24, 40, 64])
    keys = draw.choice(SIDES[:10])
    queries = draw.choice([1, keys, keys, keys])
    inputs = [tensor(batch, heads, length, width) for length in (queries, keys, keys)]
    causal = int(queries > 1 and draw.random() < 0.5)
    return case("attention", inputs, causal, backward=draw.random() < 0.3)


FAMILIES: dict[Callable[[random.Random], Case], int] = {
    unary: 24,
    binary: 24,
    along: 40,
    moving: 18,
    product: 44,
    convolution: 40,
    pooling: 6,
    norm: 14,
    attention: 10,
}


def describe(spec: Input) -> str:
    layout = spec["layout"]
    return "x".join(map(str, spec["shape"])) + ("" if layout == "dense" else f":{layout[0]}")


def cases(seed: int) -> Iterator[Case]:
    draw = random.Random(seed)
    for family, count in FAMILIES.items():
        for _ in range(count):
            made = family(draw)
            made["dtype"] = "float64" if draw.random() < 0.15 else "float32"
            words = [made["op"] + "+grad" * made["backward"], made["dtype"]]
            words += [*map(describe, made["inputs"]), *map(str, made["numbers"])]
            yield made | {"name": " ".join(words)}
