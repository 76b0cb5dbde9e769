"""Writes layers.safetensors: what PyTorch's own modules and distributions give on small inputs.

Needs PyTorch and safetensors. layers_test.cpp and distributions_test.cpp repeat each case by name.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.distributions import Categorical, Normal, kl_divergence

tensors: dict[str, Tensor] = {}
keys: dict[str, str] = {}


def leaves(result: Any) -> list[Tensor]:
    if isinstance(result, tuple):
        return [leaf for part in result for leaf in leaves(part)]
    return [] if result is None else [result]


def flat(parts: Iterable[Tensor | None]) -> Tensor:
    return torch.cat([torch.zeros(0), *(p.detach().flatten() for p in parts if p is not None)])


def differentiate(name: str, outputs: list[Tensor], sources: list[Tensor]) -> None:
    for position, y in enumerate(outputs):
        tensors[f"{name}/y{position}"] = y.detach().contiguous().clone()
    total = torch.cat([y.flatten() for y in outputs])
    total.backward(torch.arange(total.numel()).cos())
    tensors[f"{name}/gradients"] = flat(source.grad for source in sources)


def case(
    name: str,
    module: nn.Module,
    *inputs: list[int] | Tensor,
    call: Callable[..., Any] = lambda module, *x: module(*x),
) -> None:
    """One pass in training and one in eval mode. An input is a tensor, or a shape to draw."""
    for key, value in module.state_dict().items():
        if value.is_floating_point():
            value.uniform_(0.5 if key.endswith("running_var") else -1, 1)
        tensors[f"{name}/state/{key}"] = value.clone()
    keys[name] = " ".join(module.state_dict())
    x = [torch.randn(i, requires_grad=True) if isinstance(i, list) else i for i in inputs]
    for position, value in enumerate(x):
        tensors[f"{name}/x{position}"] = value.detach().clone()
    differentiate(name, leaves(call(module, *x)), [*x, *module.parameters()])
    tensors[f"{name}/later"] = flat([*leaves(call(module.eval(), *x)), *module.buffers()])


def plain_layers() -> None:
    case("conv1d", nn.Conv1d(4, 2, 3, stride=2, padding=2, dilation=2, groups=2), [2, 4, 7])
    case("conv1d_circular", nn.Conv1d(2, 3, 4, padding="same", padding_mode="circular"), [2, 5])
    case("conv2d_same", nn.Conv2d(2, 2, (2, 3), padding="same", bias=False), [1, 2, 3, 4])
    case("conv2d_reflect", nn.Conv2d(1, 2, 3, padding=(2, 1), padding_mode="reflect"), [1, 1, 3, 4])
    case("transposed1d", nn.ConvTranspose1d(4, 2, 3, 2, 1, 1, groups=2, dilation=2), [2, 4, 3])
    case("transposed2d", nn.ConvTranspose2d(2, 3, (3, 2), 2, (1, 0), (0, 1)), [2, 2, 2, 2])
    case("embedding", nn.Embedding(5, 3, padding_idx=-2), torch.tensor([[3, 1, 1], [0, 3, 4]]))
    for name, layer in {
        "ReLU6": nn.ReLU6(),
        "SiLU": nn.SiLU(),
        "Mish": nn.Mish(),
        "Hardswish": nn.Hardswish(),
        "Sigmoid": nn.Sigmoid(),
        "Tanh": nn.Tanh(),
        "LeakyReLU": nn.LeakyReLU(0.2),
        "ELU": nn.ELU(0.5),
        "GELU": nn.GELU("tanh"),
        "Softplus": nn.Softplus(2),
        "Hardtanh": nn.Hardtanh(-2, 3),
        "Softmax": nn.Softmax(0),
        "LogSoftmax": nn.LogSoftmax(1),
        "Identity": nn.Identity(),
        "MaxPool1d": nn.MaxPool1d(3, 1),
        "AvgPool1d": nn.AvgPool1d(3, ceil_mode=True),
        "AdaptiveMaxPool1d": nn.AdaptiveMaxPool1d(3),
        "AdaptiveAvgPool1d": nn.AdaptiveAvgPool1d(3),
    }.items():
        case(name, layer, torch.linspace(-4, 8, 8).view(2, 4).requires_grad_())
    images = nn.Sequential(
        nn.Upsample(scale_factor=3, mode="bilinear"),
        nn.AvgPool2d(2, padding=1),
        nn.AdaptiveAvgPool2d((4, 3)),
        nn.AdaptiveMaxPool2d((3, 2)),
    )
    case("images", images, [1, 2, 3, 3])


def norms() -> None:
    case("layer_norm", nn.LayerNorm([2, 3], eps=0.1), [2, 2, 3])
    case("layer_norm_unbiased", nn.LayerNorm(4, bias=False), [3, 4])
    case("layer_norm_bare", nn.LayerNorm(4, elementwise_affine=False), [3, 4])
    case("rms_norm", nn.RMSNorm(4, eps=0.1), [3, 4])
    case("group_norm", nn.GroupNorm(2, 4, eps=0.1), [2, 4, 3])
    case("batch_norm1d", nn.BatchNorm1d(3, eps=0.1, momentum=0.3), [5, 3])
    case("batch_norm2d", nn.BatchNorm2d(2), [2, 2, 2, 3])
    case("batch_norm_bare", nn.BatchNorm1d(2, affine=False, track_running_stats=False), [2, 2, 3])
    case("batch_norm_even", nn.BatchNorm1d(2, momentum=None), [4, 2], call=lambda m, x: m(m(x) * x))
    case("instance_norm1d", nn.InstanceNorm1d(2), [2, 5])
    case("instance_norm2d", nn.InstanceNorm2d(2, 0.1, 0.3, True, True), [2, 2, 2, 3])


def losses() -> None:
    labels = torch.tensor([2, 0, 1, 2])
    case("cross_entropy", nn.CrossEntropyLoss(torch.ones(3), reduction="sum"), [4, 3], labels)
    case("bce_logits", nn.BCEWithLogitsLoss(pos_weight=torch.ones(3)), [2, 3], torch.rand(2, 3))


def recurrent() -> None:
    def with_state(module: nn.Module, x: Tensor, h: Tensor, c: Tensor) -> Any:
        return module(x, (h, c))

    case("rnn", nn.RNN(3, 2), [4, 2, 3])
    case("rnn_relu", nn.RNN(3, 2, 2, "relu", bias=False, bidirectional=True), [4, 3], [4, 2])
    case("gru", nn.GRU(3, 2, 2, batch_first=True, bidirectional=True), [3, 4, 3], [4, 3, 2])
    case("gru_unbiased", nn.GRU(2, 3, bias=False), [1, 2, 2])
    case("lstm", nn.LSTM(3, 2), [4, 2, 3])
    stacked = nn.LSTM(2, 3, 2, batch_first=True, bidirectional=True, proj_size=2)
    case("lstm_stacked", stacked, [2, 3, 2], [4, 2, 2], [4, 2, 3], call=with_state)
    case("rnn_cell", nn.RNNCell(3, 2, nonlinearity="relu"), [4, 3], [4, 2])
    case("gru_cell", nn.GRUCell(3, 2), [3], [2])
    case("lstm_cell", nn.LSTMCell(3, 2), [4, 3], [4, 2], [4, 2], call=with_state)
    case("lstm_cell_fresh", nn.LSTMCell(3, 2, bias=False), [3])


def attention() -> None:
    padding = torch.tensor([[False, False, True], [False, False, False]])
    future = torch.ones(3, 3, dtype=torch.bool).triu(1)
    Attention, Layer = nn.MultiheadAttention, nn.TransformerEncoderLayer

    case("self", Attention(4, 2), [3, 2, 4], call=lambda m, x: m(x, x, x))
    case(
        "self_causal",
        Attention(4, 2, bias=False),
        [3, 4],
        call=lambda m, x: m(x, x, x, None, False, future, is_causal=True),
    )
    case(
        "cross",
        Attention(4, 2, batch_first=True),
        *([2, 5, 4], [2, 3, 4], padding, [4, 5, 3]),
        call=lambda m, q, k, pad, mask: m(q, k, k, pad, True, mask, average_attn_weights=False),
    )
    case(
        "narrow_keys",
        Attention(4, 2, kdim=3, vdim=2),
        *([3, 2, 4], [3, 2, 3], [3, 2, 2], padding, future),
        call=lambda m, q, k, v, pad, mask: m(q, k, v, pad, False, mask),
    )
    case("encoder_layer", Layer(4, 2, 5, 0), [3, 2, 4])
    case(
        "encoder_layer_first",
        Layer(4, 2, 5, 0, "gelu", 0.1, batch_first=True, norm_first=True, bias=False),
        *([2, 3, 4], padding),
        call=lambda m, x, pad: m(x, future, pad, is_causal=True),
    )
    encoder = nn.TransformerEncoder(Layer(4, 2, 3, 0), 2, nn.LayerNorm(4), False)
    case("encoder", encoder, [3, 2, 4], future.flip(0), padding)


def starting_values() -> None:
    """The mean and the standard deviation of each tensor of some wide, new modules."""
    for name, module in {
        "conv1d": nn.Conv1d(8, 2000, 5, groups=2),
        "transposed2d": nn.ConvTranspose2d(4, 2000, 3, groups=2),
        "embedding": nn.Embedding(2, 4000, padding_idx=0),
        "batch_norm": nn.BatchNorm2d(3),
        "lstm": nn.LSTM(3, 500, proj_size=4),
        "gru_cell": nn.GRUCell(3, 600),
        "attention": nn.MultiheadAttention(64, 2, kdim=200),
        "encoder_layer": nn.TransformerEncoderLayer(64, 2, bias=False),
    }.items():
        values = [value.float() for value in module.state_dict().values()]
        tensors[f"start/{name}"] = torch.tensor([[v.mean(), v.std(correction=0)] for v in values])


def distributions() -> None:
    def record(name: str, inputs: list[Tensor], call: Callable[..., list[Tensor]]) -> None:
        for position, value in enumerate(inputs):
            tensors[f"{name}/x{position}"] = value.clone()
            value.requires_grad_(value.is_floating_point())
        differentiate(name, call(*inputs), inputs)

    def categorical(logits: Tensor, probs: Tensor, value: Tensor) -> list[Tensor]:
        p, q = Categorical(logits=logits), Categorical(probs)
        each = [y for d in (p, q) for y in (d.probs, d.logits, d.log_prob(value), d.entropy())]
        return [*each, kl_divergence(p, q)]

    def normal(loc: Tensor, scale: Tensor, value: Tensor) -> list[Tensor]:
        p = Normal(loc, scale)
        return [p.log_prob(value), p.entropy(), kl_divergence(p, Normal(value, 2.0))]

    classes = torch.tensor([[3], [0], [1]])
    record("categorical", [torch.randn(2, 4), torch.rand(4) + 0.1, classes], categorical)
    record("normal", [torch.randn(3), torch.rand(2, 1) + 0.5, torch.randn(2, 1, 3)], normal)


def main() -> None:
    torch.manual_seed(0)
    for add in plain_layers, norms, losses, recurrent, attention, starting_values, distributions:
        add()
    save_file(tensors, Path(__file__).with_name("layers.safetensors"), keys)


if __name__ == "__main__":
    main()
