"""PyTorch's side of sweep.py: one JSON line in and one out for each case, as weft-sweep does."""

import json
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from sweep_cases import Case, Input
from torch_workloads import median_seconds

OPS: dict[str, Callable[[Any, Any], torch.Tensor]] = {
    "add": lambda x, n: x[0] + x[1],
    "mul": lambda x, n: x[0] * x[1],
    "relu": lambda x, n: x[0].relu(),
    "exp": lambda x, n: x[0].exp(),
    "tanh": lambda x, n: x[0].tanh(),
    "sigmoid": lambda x, n: x[0].sigmoid(),
    "gelu": lambda x, n: F.gelu(x[0]),
    "contiguous": lambda x, n: x[0].contiguous(),
    "sum": lambda x, n: x[0].sum(n[0]),
    "amax": lambda x, n: x[0].amax(n[0]),
    "argmax": lambda x, n: x[0].argmax(n[0]),
    "var": lambda x, n: x[0].var(n[0]),
    "cumsum": lambda x, n: x[0].cumsum(n[0]),
    "softmax": lambda x, n: x[0].softmax(n[0]),
    "cat": lambda x, n: torch.cat(x, n[0]),
    "index_select": lambda x, n: x[0].index_select(n[0], x[1]),
    "layer_norm": lambda x, n: F.layer_norm(x[0], x[1].shape, x[1], x[2]),
    "batch_norm": lambda x, n: F.batch_norm(x[0], None, None, x[1], x[2], True),
    "matmul": lambda x, n: x[0] @ x[1],
    "linear": lambda x, n: F.linear(*x),
    "conv2d": lambda x, n: F.conv2d(x[0], x[1], None, n[0], n[1], 1, n[2]),
    "max_pool2d": lambda x, n: F.max_pool2d(x[0], n[0], n[1]),
    "attention": lambda x, n: F.scaled_dot_product_attention(*x, is_causal=bool(n[0])),
}


def make_input(spec: Input, dtype: torch.dtype) -> torch.Tensor:
    shape, layout = spec["shape"], spec["layout"]
    positions = torch.arange(math.prod(shape), dtype=torch.float64).view(shape)
    values = (positions * positions * 1e-3 + positions).sin()
    if layout == "indices":
        return (values.abs() * spec["limit"]).long()
    dense = values.to(dtype)
    if layout == "transposed":
        return dense.mT.contiguous().mT
    if layout == "channels_last":
        return dense.contiguous(memory_format=torch.channels_last)
    return F.pad(dense, (1, 2)).narrow(-1, 1, shape[-1]) if layout == "sliced" else dense


def measure(case: Case) -> dict[str, Any]:
    op, numbers, backward = OPS[case["op"]], case["numbers"], case["backward"]
    dtype, device = getattr(torch, case["dtype"]), torch.device(case["device"])
    with device:
        inputs = [make_input(spec, dtype).requires_grad_(backward) for spec in case["inputs"]]

    def step() -> Sequence[torch.Tensor]:
        y = op(inputs, numbers)
        return torch.autograd.grad(y, inputs, y.detach()) if backward else [y]

    norm = sum(result.double().norm().item() for result in step())
    seconds = median_seconds(step, device, case["seconds"])
    return {"name": case["name"], "seconds": seconds, "norm": norm}


if __name__ == "__main__":
    torch.backends.cudnn.allow_tf32 = False
    for line in sys.stdin:
        print(json.dumps(measure(json.loads(line))), flush=True)
