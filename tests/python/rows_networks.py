"""The ops that layers are made of, and the losses."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import weft
from inputs import FLOATS, TAME, USUAL, Draw, Input, Shape
from table import Call, Row

REDUCTIONS = ["sum", "none", "mean"]
# For ops whose gradients cancel, so that in half types one early rounding decides them.
WIDE_FLOATS = [torch.float32, torch.float64]


def sizes(d: Draw, dims: int, least: int, most: int) -> int | Shape:
    each = tuple(d.integer(least, most) for _ in range(dims))
    return each if d.flag() else each[0]


def image(d: Draw, dims: int, channels: int) -> Shape:
    return (*((d.size(),) if d.flag() else ()), channels, *(d.integer(3, 11) for _ in range(dims)))


def between(d: Draw, shape: Shape, dtype: torch.dtype, low: float, high: float) -> Input:
    """An untracked tensor of values in a range."""
    values = np.random.default_rng(d.seed()).uniform(low, high, shape)
    return Input(shape, dtype, tuple(values.ravel().tolist()))


def probabilities(d: Draw, shape: Shape, dtype: torch.dtype) -> Input:
    return replace(between(d, shape, dtype, 0.05, 0.95), requires_grad=d.flag())


def convolution(d: Draw, dims: int, transposed: bool = False) -> Call:
    groups = d.pick([1, 1, 2, 3])
    channels, filters = d.pick([1, 2, 3, 9]), d.pick([1, 2, 5, 17])
    first = (groups * channels, filters) if transposed else (groups * filters, channels)
    weight = (*first, *(d.integer(1, 3) for _ in range(dims)))
    shapes = [image(d, dims, groups * channels), weight, (groups * filters,)][: d.integer(2, 3)]
    options = d.some(
        stride=[sizes(d, dims, 1, 3)],
        padding=[sizes(d, dims, 0, 2)] * 3 + ([] if transposed else ["same", "valid"]),
        dilation=[sizes(d, dims, 1, 2)],
    )
    if transposed:
        options |= d.some(output_padding=[sizes(d, dims, 0, 1)])
    dtype = d.pick(FLOATS)
    return Call(*(d.tensor(shape, dtype, TAME) for shape in shapes), groups=groups, **options)


def pooled(d: Draw, dims: int) -> Input:
    return d.tensor(image(d, dims, d.pick([1, 3, 17])), d.pick(FLOATS))


def window(d: Draw, dims: int) -> dict[str, Any]:
    return d.some(stride=[sizes(d, dims, 1, 3)], padding=[sizes(d, dims, 0, 1)], ceil_mode=[True])


def max_pool(d: Draw, dims: int) -> Call:
    options = window(d, dims) | d.some(dilation=[sizes(d, dims, 1, 2)])
    return Call(pooled(d, dims), sizes(d, dims, 1, 4), **options)


def avg_pool(d: Draw, dims: int) -> Call:
    options = window(d, dims) | d.some(count_include_pad=[False])
    if dims == 2 and d.rarely():
        options["divisor_override"] = 3
    return Call(pooled(d, dims), sizes(d, dims, 1, 4), **options)


def adaptive_pool(d: Draw, dims: int) -> Call:
    return Call(pooled(d, dims), sizes(d, dims, 1, 9))


def interpolate(d: Draw) -> Call:
    dims = d.integer(1, 2)
    shape = (d.size(), d.integer(1, 5), *(d.integer(1, 9) for _ in range(dims)))
    factors = tuple(d.pick([2.0, 0.5, 1.5, 3.0, 2.6, 0.75]) for _ in range(dims))
    options: dict[str, Any] = d.pick(
        [{"size": sizes(d, dims, 1, 14)}, {"scale_factor": factors}, {"scale_factor": factors[0]}]
    )
    if d.flag():
        options |= {"mode": ["linear", "bilinear"][dims - 1]} | d.some(align_corners=[True, False])
    else:
        options |= d.some(mode=["nearest-exact"])
    return Call(d.tensor(shape, d.pick(FLOATS), TAME), **options)


def dropout(d: Draw) -> Call:
    name, value = d.pick([("p", 0.0), ("p", 1.0), ("training", False), ("p", 1.5)])
    return Call(d.tensor(dtype=d.pick(FLOATS)), **{name: value})


def embedding(d: Draw) -> Call:
    entries = d.integer(1, 9)
    indices = d.indices(d.shape(0, 3), entries, d.pick([torch.int64, torch.int32]))
    weight = d.tensor((entries, d.integer(1, 20)))
    return Call(indices, weight, **d.some(padding_idx=[0, -1, 2]))


def rotary_embedding(d: Draw) -> Call:
    batch, length = d.integer(1, 3), d.size()
    x = d.tensor((batch, d.size(), length, 2 * d.integer(1, 9)), d.pick(FLOATS), TAME)
    positions = d.indices(d.pick([(length,), (batch, length)]), 5000, torch.int64)
    return Call(x, **d.some(base=[500.0], interleaved=[True], offset=[7], positions=[positions]))


def rotated_as_complex(
    x: torch.Tensor,
    base: float = 10000,
    interleaved: bool = False,
    offset: int = 0,
    positions: torch.Tensor | None = None,
) -> torch.Tensor:
    length, width = x.shape[-2:]
    at = (torch.arange(length) if positions is None else positions) + offset
    angles = at[..., None, :, None] * base ** (-torch.arange(0, width, 2).double() / width)
    a, b = (x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    z = torch.complex(a.double(), b.double()) * torch.complex(angles.cos(), angles.sin())
    parts = [z.real, z.imag]
    return (torch.stack(parts, -1).flatten(-2) if interleaved else torch.cat(parts, -1)).to(x.dtype)


def spread(d: Draw, shape: Shape) -> Input:
    """Values with no ties, since a norm of equal values magnifies every rounding."""
    x = d.tensor(shape, d.pick(FLOATS), ["real"])
    return replace(x, layout="contiguous") if x.layout == "expanded" else x


def affine(d: Draw, shape: Shape, dtype: torch.dtype, names: str = "weight bias") -> dict[str, Any]:
    return {name: d.tensor(shape, dtype, TAME) for name in names.split()[: d.integer(0, 2)]}


def row_norm(d: Draw, names: str) -> Call:
    shape = (*d.shape(0, 1), d.integer(4, 40))
    shape = tuple(max(size, 1) for size in shape)
    x = spread(d, (*(d.size() for _ in range(d.integer(0, 2))), *shape))
    return Call(x, shape, **affine(d, shape, x.dtype, names), **d.some(eps=[0.1, 1e-3]))


def with_channels(d: Draw, channels: int) -> Input:
    # No size is 1, where PyTorch's batch norm can misread the layout of its gradient.
    inner = (d.integer(4, 9), *(d.integer(2, 5) for _ in range(d.integer(0, 2))))
    return spread(d, (d.integer(1, 4), channels, *inner))


def group_norm(d: Draw) -> Call:
    groups = d.integer(1, 3)
    x = with_channels(d, groups * d.pick([1, 2, 9]) + d.rarely())
    return Call(x, groups, **affine(d, x.shape[1:2], x.dtype), **d.some(eps=[0.1, 1e-3]))


def channel_norm(d: Draw, switch: str) -> Call:
    x = with_channels(d, d.pick([1, 3, 17]))
    running = [between(d, x.shape[1:2], x.dtype, 0.5, 2) for _ in range(2)]
    options = d.some(momentum=[0.3], eps=[0.1], **{switch: [True, False]})
    statistics = [None, None] if d.integer(0, 3) == 3 else running
    return Call(x, *statistics, **affine(d, x.shape[1:2], x.dtype), **options)


def with_statistics(norm: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a norm return the running statistics that it updates, too."""

    def call(x: Any, *running: Any, **options: Any) -> list[Any]:
        return [norm(x, *running, **options), *(each for each in running if each is not None)]

    return call


def attention(d: Draw) -> Call:
    batch, heads, shared = d.integer(1, 2), d.integer(1, 3), d.pick([1, 1, 2])
    queries, keys = (d.pick([1, 2, 5, 9, 70]) for _ in range(2))
    width, dtype = d.pick([1, 4, 19]), d.pick(WIDE_FLOATS)
    first = d.integer(0, 1)
    shapes = [
        (batch, heads * shared, queries, width),
        (batch, heads, keys, width),
        (batch, heads, keys, d.pick([width, 3])),
    ]
    options = d.some(scale=[0.3]) | ({"enable_gqa": True} if shared > 1 else {})
    scores = d.pick([(queries, keys), (batch, 1, 1, keys)[first:], (*shapes[0][first:3], keys)])
    mask = d.tensor(scores, d.pick([torch.bool, dtype]), TAME)
    options |= d.pick([{}, {"is_causal": True}, {"attn_mask": mask}])
    return Call(*(d.tensor(shape[first:], dtype, TAME) for shape in shapes), **options)


def classified(d: Draw, smoothing: bool) -> Call:
    classes = d.pick([1, 2, 3, 5, 19, 70])
    places = tuple(d.integer(1, 5) for _ in range(d.integer(0, 3)))
    x = d.tensor((*places[:1], classes, *places[1:]), d.pick(FLOATS), TAME)
    options = d.some(weight=[between(d, (classes,), x.dtype, 0.5, 2)], reduction=REDUCTIONS)
    if smoothing:
        options |= d.some(label_smoothing=[0.1, 1.0])
        if d.integer(0, 3) == 3:
            return Call(x, probabilities(d, x.shape, x.dtype), **options)
    return Call(
        x, d.indices(places, classes, torch.int64), **options, **d.some(ignore_index=[0, 1])
    )


def cross_entropy(d: Draw) -> Call:
    if d.integer(0, 2) < 2:
        return classified(d, smoothing=True)
    rows, classes = (d.size(),) if d.integer(0, 3) < 3 else (), d.integer(1, 70)
    return Call(d.tensor((*rows, classes)), d.indices(d.near(rows), classes, torch.int64))


def compared(d: Draw, values: list[str] = TAME, **options: list[Any]) -> Call:
    x = d.tensor(d.shape(0, 3), d.pick(FLOATS), values)
    return Call(x, d.tensor(x.shape, x.dtype, TAME), **d.some(reduction=REDUCTIONS, **options))


def binary(d: Draw, logits: bool) -> Call:
    shape, dtype = d.shape(0, 3), d.pick(WIDE_FLOATS)
    x = d.tensor(shape, dtype, TAME) if logits else probabilities(d, shape, dtype)
    names = ["weight", "pos_weight"] if logits else ["weight"]
    weights = {name: [between(d, shape[-1:], dtype, 0.5, 2)] for name in names}
    return Call(x, probabilities(d, shape, dtype), **d.some(reduction=REDUCTIONS, **weights))


def kl_div(d: Draw) -> Call:
    x = d.tensor(d.shape(0, 3), d.pick(FLOATS), TAME)
    options = d.some(reduction=[*REDUCTIONS, "batchmean"], log_target=[True])
    return Call(x, probabilities(d, x.shape, x.dtype), **options)


def functional(name: str, draw: Callable[..., Call], **settings: Any) -> Row:
    """`torch` has ops of these names too, with other arguments."""
    return Row(name, partial(draw, **settings), in_torch=getattr(F, name))


def updating(name: str, switch: str) -> Row:
    calls = (with_statistics(getattr(library, name)) for library in (weft, F))
    return Row(name, partial(channel_norm, switch=switch), "summed", *calls)


ROWS = [
    *(
        row
        for dims in (1, 2)
        for row in (
            functional(f"conv{dims}d", convolution, dims=dims),
            functional(f"conv_transpose{dims}d", convolution, dims=dims, transposed=True),
            functional(f"max_pool{dims}d", max_pool, dims=dims),
            functional(f"avg_pool{dims}d", avg_pool, dims=dims),
            functional(f"adaptive_max_pool{dims}d", adaptive_pool, dims=dims),
            functional(f"adaptive_avg_pool{dims}d", adaptive_pool, dims=dims),
        )
    ),
    functional("interpolate", interpolate),
    functional("dropout", dropout),
    functional("embedding", embedding),
    Row("rotary_embedding", rotary_embedding, in_torch=rotated_as_complex),
    functional("layer_norm", row_norm, names="weight bias"),
    functional("rms_norm", row_norm, names="weight"),
    functional("group_norm", group_norm),
    updating("batch_norm", "training"),
    updating("instance_norm", "use_input_stats"),
    functional("scaled_dot_product_attention", attention),
    functional("cross_entropy", cross_entropy),
    functional("nll_loss", classified, smoothing=False),
    functional("mse_loss", compared, values=USUAL),
    functional("l1_loss", compared, values=USUAL),
    functional("huber_loss", compared, values=USUAL, delta=[0.5, 2.0]),
    functional("smooth_l1_loss", compared, beta=[0.0, 0.5, 2.0]),
    functional("binary_cross_entropy", binary, logits=False),
    functional("binary_cross_entropy_with_logits", binary, logits=True),
    functional("kl_div", kl_div),
]
