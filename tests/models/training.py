"""The benchmark's deep training steps beside PyTorch, from the same weights and batch."""

import copy
import runpy
from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from weft_side import ROOT, Finding, Findings, Weft, largest_difference, within

STEPS = 20
PEERS = runpy.run_path(str(ROOT / "bench/peers/torch_workloads.py"))

# The parts of the benchmark's keys that Weft's networks call something else.
GPT_NAMES = {
    "tokens": "wte", "positions": "wpe", "blocks": "h", "ln": "ln_f", "head": "lm_head",
    "ln1": "ln_1", "ln2": "ln_2", "qkv": "attn.c_attn", "proj": "attn.c_proj",
    "up": "mlp.c_fc", "down": "mlp.c_proj",
}  # fmt: skip
RESNET_NAMES = {"0": "conv1", "1": "bn1", "14": "fc"} | {
    str(4 + block): f"layer{block // 2 + 1}.{block % 2}" for block in range(8)
}


def torch_losses(
    model: nn.Module,
    x: Tensor,
    labels: Tensor,
    make_optimizer: Callable[[Iterable[Tensor]], torch.optim.Optimizer],
) -> Tensor:
    model = copy.deepcopy(model)
    optimizer = make_optimizer(model.parameters())
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def weft_losses(
    weft: Weft, workload: str, state: dict[str, Tensor], x: Tensor, labels: Tensor
) -> Tensor:
    inputs = state | {"x": x, "labels": labels, "steps": torch.tensor(STEPS)}
    return weft.probe("train", workload, inputs)["losses"]


def progress(losses: Tensor) -> Finding:
    return Finding(f"the loss goes from {losses[0]:.4f} to {losses[-1]:.4f}")


def check_gpt(weft: Weft) -> Findings:
    model, x, labels = PEERS["Gpt"](), torch.randint(4096, (8, 256)), torch.randint(4096, (2048,))
    state = {
        ".".join(GPT_NAMES.get(part, part) for part in key.split(".")): value
        for key, value in model.state_dict().items()
    }
    ours = weft_losses(weft, "gpt", state, x, labels)
    theirs = torch_losses(model, x, labels, lambda weights: torch.optim.AdamW(weights, lr=1e-3))
    yield progress(ours)
    yield within(f"the worst of {STEPS} losses", largest_difference(ours, theirs), 1e-4)


def check_resnet18(weft: Weft) -> Findings:
    model, x, labels = PEERS["resnet18"](), torch.randn(16, 3, 128, 128), torch.randint(1000, (16,))
    state = {}
    for key, value in model.state_dict().items():
        position, rest = key.split(".", 1)
        state[f"{RESNET_NAMES[position]}.{rest}"] = value

    def sgd(weights: Iterable[Tensor]) -> torch.optim.Optimizer:
        return torch.optim.SGD(weights, lr=1e-3, momentum=0.9)

    ours = weft_losses(weft, "resnet18", state, x, labels)
    theirs = torch_losses(model, x, labels, sgd)
    # Rounding grows through ReLUs and batch norms, so PyTorch's own two layouts drift apart too.
    other = torch_losses(model.to(memory_format=torch.channels_last), x, labels, sgd)
    drift = abs(float(other[-1] / theirs[-1]) - 1)
    yield progress(ours)
    yield within("the first loss", largest_difference(ours[0], theirs[0]), 1e-4)
    yield Finding(f"at step {STEPS}, PyTorch's two memory layouts differ by a share of {drift:.1e}")
    error = abs(float(ours[-1] / theirs[-1]) - 1)
    yield within(f"loss {STEPS}, as a share of PyTorch's", error, max(0.01, drift))
