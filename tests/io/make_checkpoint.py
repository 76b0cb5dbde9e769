"""Wrote checkpoint_v1.safetensors: a PyTorch run, in the format that docs/training.md gives.

Needs PyTorch and safetensors. That file has to load for good, so it is never made again: a later
format gets a file of its own. Its part `expected` is the weight after three more steps.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR


def flattened(key: str, value: Any) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from flattened(f"{key}.{name}" if key else name, inner)
    elif isinstance(value, torch.Tensor):
        yield key, value.detach().clone()
    else:
        is_real = isinstance(value, float | tuple)
        yield key, torch.tensor(value, dtype=torch.float64 if is_real else None)


def picked(values: dict[str, Any], names: str) -> dict[str, Any]:
    return {name: values[name] for name in names.split()}


def main() -> None:
    torch.manual_seed(0)
    model = torch.nn.Linear(3, 2)
    groups = [{"params": [model.weight]}, {"params": [model.bias], "lr": 0.25, "weight_decay": 0.0}]
    adamw = torch.optim.AdamW(groups, lr=0.5)
    stages = [LinearLR(adamw, total_iters=2), CosineAnnealingLR(adamw, 8)]
    schedule = SequentialLR(adamw, stages, [2])
    scaler = torch.amp.GradScaler("cpu", growth_interval=2)

    def train() -> None:
        for _ in range(3):
            adamw.zero_grad()
            scaler.scale(model(torch.arange(3.0)).square().sum()).backward()
            scaler.step(adamw)
            scaler.update()
            schedule.step()

    train()
    optimizer = adamw.state_dict()
    options = "params lr betas eps weight_decay initial_lr"
    parts = {
        "default_generator": [5, 11],
        "model": model.state_dict(),
        "optimizer": {
            "kind.AdamW": True,
            "param_groups": {
                i: picked(g, options) for i, g in enumerate(optimizer["param_groups"])
            },
            "state": {i: s | {"step": int(s["step"])} for i, s in optimizer["state"].items()},
        },
        "schedule": {
            "last_epoch": schedule.last_epoch,
            "milestones.0": 2,
            "schedulers.0": picked(
                vars(stages[0]), "last_epoch start_factor end_factor total_iters"
            ),
            "schedulers.1": picked(vars(stages[1]), "last_epoch T_max eta_min"),
        },
        "scaler": scaler.state_dict(),
        "loader": {"seed": 9, "epoch": 2, "position": 6, "size": 10},
        "step": 3,
    }
    tensors = dict(flattened("", parts))
    train()
    tensors["expected"] = model.weight.detach()
    path = Path(__file__).with_name("checkpoint_v1.safetensors")
    save_file(tensors, path, {"format": "pt", "weft_checkpoint_version": "1"})


if __name__ == "__main__":
    main()
