"""Writes schedules.safetensors: what PyTorch's schedules, scaler and clipping do.

Needs PyTorch and safetensors. schedule_test.cpp and gradients_test.cpp use the same names.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch.optim import SGD
from torch.optim.lr_scheduler import (
    ChainedScheduler,
    CosineAnnealingLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    ReduceLROnPlateau,
    SequentialLR,
    StepLR,
)

STEPS = 24
METRICS = [5, 4, 4, 3.9, 4.1, 3.7, 6, 6, math.nan, 2, 2, 2, 2, 2, 7, 7.2, 7.3, 7, 7, 1, 1, 1, 1, 1]
SCHEDULES: dict[str, Callable[[SGD], Any]] = {
    "step": lambda o: StepLR(o, 5),
    "step_gamma": lambda o: StepLR(o, 3, 0.7),
    "exponential": lambda o: ExponentialLR(o, 0.9),
    "cosine": lambda o: CosineAnnealingLR(o, 20),
    "cosine_cycles": lambda o: CosineAnnealingLR(o, 5, 0.01),
    "linear": LinearLR,
    "linear_down": lambda o: LinearLR(o, 1.0, 0.0, 19),
    "lambda": lambda o: LambdaLR(o, lambda step: 1 / (1 + step)),
    "warm_cosine": lambda o: SequentialLR(
        o, [LinearLR(o, 0.01, total_iters=4), CosineAnnealingLR(o, 20)], [4]
    ),
    "three_stages": lambda o: SequentialLR(
        o, [LinearLR(o), ExponentialLR(o, 0.5), StepLR(o, 2)], [3, 16]
    ),
    "no_warm_up": lambda o: SequentialLR(o, [LinearLR(o), ExponentialLR(o, 0.5)], [0]),
    "chained": lambda o: ChainedScheduler([LinearLR(o), ExponentialLR(o, 0.9)]),
    "plateau": lambda o: ReduceLROnPlateau(o, patience=1),
    "plateau_abs": lambda o: ReduceLROnPlateau(
        o, factor=0.5, patience=1, threshold=0.25, threshold_mode="abs", cooldown=2, min_lr=0.05
    ),
    "plateau_max": lambda o: ReduceLROnPlateau(o, "max", 0.5, 2, threshold=0.05, eps=0.04),
}


def rates(make: Callable[[SGD], Any]) -> torch.Tensor:
    """Of two groups, before each step. The first group's is halved by hand on the way."""
    sgd = SGD([{"params": [torch.ones(1)]}, {"params": [torch.ones(1)], "lr": 0.2}], lr=0.5)
    schedule = make(sgd)
    seen = []
    for step in range(STEPS):
        seen.append([group["lr"] for group in sgd.param_groups])
        sgd.step()
        if step == 7:
            sgd.param_groups[0]["lr"] /= 2
        schedule.step(*([METRICS[step]] if isinstance(schedule, ReduceLROnPlateau) else []))
    return torch.tensor(seen, dtype=torch.float64)


def scaled_steps() -> torch.Tensor:
    """The weight and the scale after each step, some of which overflow."""
    w = torch.ones(1, requires_grad=True)
    sgd = SGD([w], lr=0.1, momentum=0.5)
    scaler = torch.amp.GradScaler("cpu", 1000.0, 3.0, 0.3, 3)
    seen = []
    for step in range(16):
        sgd.zero_grad()
        slope = {2: math.inf, 9: math.nan, 10: 1e37}.get(step, 1.0)
        scaler.scale((w * w * slope).sum()).backward()
        scaler.step(sgd)
        scaler.update()
        seen.append([w.item(), scaler.get_scale()])
    return torch.tensor(seen)


def clipped(gradients: torch.Tensor, max_norm: float, norm_type: float) -> torch.Tensor:
    """The gradients of two parameters after clipping, and then their norm before."""
    parts = [part.clone() for part in gradients.split([7, 3])]
    parameters = [torch.zeros_like(part) for part in parts]
    for parameter, part in zip(parameters, parts, strict=True):
        parameter.grad = part
    norm = torch.nn.utils.clip_grad_norm_(parameters, max_norm, norm_type)
    return torch.cat([*parts, norm[None]])


def main() -> None:
    torch.manual_seed(0)
    gradients = torch.randn(10)
    tensors = {name: rates(make) for name, make in SCHEDULES.items()}
    tensors |= {"metrics": torch.tensor(METRICS, dtype=torch.float64), "scaler": scaled_steps()}
    tensors |= {"gradients": gradients, "clip_loose": clipped(gradients, 100, 2)}
    tensors |= {f"clip_{p}": clipped(gradients, 0.5, p) for p in (1, 2, 3, math.inf)}
    save_file(tensors, Path(__file__).with_name("schedules.safetensors"))


if __name__ == "__main__":
    main()
