"""Writes reference.safetensors: where PyTorch's optimisers take some parameters in six steps.

Needs PyTorch and safetensors. optimizer_test.cpp repeats the same steps under the same names.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch.optim import SGD, Adam, AdamW, RMSprop

SIZES = [37, 15, 4]
STEPS = 6
DTYPES = ["float32", "float64", "float16", "bfloat16"]
ADAM = {"lr": 0.1, "betas": (0.7, 0.8), "eps": 0.05, "weight_decay": 0.3}
CASES: dict[str, tuple[Any, dict[str, Any]]] = {
    "sgd": (SGD, {}),
    "sgd_decay": (SGD, {"lr": 0.1, "weight_decay": 0.3}),
    "sgd_momentum": (SGD, {"lr": 0.1, "momentum": 0.9}),
    "sgd_dampening": (SGD, {"lr": 0.1, "momentum": 0.8, "dampening": 0.4, "weight_decay": 0.3}),
    "sgd_nesterov": (SGD, {"lr": 0.1, "momentum": 0.8, "weight_decay": 0.3, "nesterov": True}),
    "adam": (Adam, {}),
    "adam_options": (Adam, ADAM),
    "adamw": (AdamW, {}),
    "adamw_options": (AdamW, ADAM),
    "rmsprop": (RMSprop, {}),
    "rmsprop_momentum": (RMSprop, {"alpha": 0.8, "eps": 0.05, "momentum": 0.7}),
    "rmsprop_centered": (RMSprop, {"alpha": 0.8, "eps": 0.05, "centered": True}),
    "rmsprop_all": (
        RMSprop,
        {"alpha": 0.7, "weight_decay": 0.3, "momentum": 0.5, "centered": True},
    ),
    "sgd_maximize": (SGD, {"lr": 0.1, "momentum": 0.8, "weight_decay": 0.3, "maximize": True}),
    "rmsprop_maximize": (RMSprop, {"weight_decay": 0.3, "maximize": True}),
    "adam_amsgrad": (Adam, {**ADAM, "amsgrad": True}),
    "adamw_amsgrad": (AdamW, {**ADAM, "amsgrad": True, "maximize": True}),
    "adam_groups": (Adam, {**ADAM, "amsgrad": True}),
    "sgd_groups": (SGD, {"lr": 0.1, "momentum": 0.8, "weight_decay": 0.3}),
    "adamw_groups": (AdamW, ADAM),
    "rmsprop_groups": (RMSprop, {"lr": 0.02, "alpha": 0.8}),
}
# The options of a second group, which has the last two parameters.
SECOND_GROUP: dict[str, dict[str, Any]] = {
    "sgd_groups": {"lr": 0.05, "nesterov": True},
    "adam_groups": {"amsgrad": False, "maximize": True},
    "adamw_groups": {"betas": (0.5, 0.6), "weight_decay": 0},
    "rmsprop_groups": {"momentum": 0.5, "centered": True},
}


def train(case: str, start: torch.Tensor, gradients: torch.Tensor) -> torch.Tensor:
    kind, options = CASES[case]
    parameters = [part.clone().requires_grad_() for part in start.split(SIZES)]
    groups = [{"params": parameters}]
    if case in SECOND_GROUP:
        groups = [{"params": parameters[:1]}, {"params": parameters[1:], **SECOND_GROUP[case]}]
    optimizer = kind(groups, **options)
    for step in range(STEPS):
        for parameter, gradient in zip(parameters, gradients[step].split(SIZES), strict=True):
            parameter.grad = gradient.clone()
        if step in (0, 2):
            parameters[2].grad = None
        if step == 4:
            optimizer.param_groups[0]["lr"] /= 2
        optimizer.step()
    return torch.cat(parameters).detach()


def main() -> None:
    torch.manual_seed(0)
    # Multiples of 1/64 below 2, which every dtype holds exactly.
    start = torch.randint(-127, 128, (sum(SIZES),)) / 64
    gradients = torch.randint(-127, 128, (STEPS, sum(SIZES))) / 64
    tensors = {"start": start, "gradients": gradients}
    for case in CASES:
        for name in DTYPES:
            dtype = getattr(torch, name)
            tensors[f"{case}/{name}"] = train(case, start.to(dtype), gradients.to(dtype))
    save_file(tensors, Path(__file__).with_name("reference.safetensors"))


if __name__ == "__main__":
    main()
