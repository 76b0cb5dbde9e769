"""The benchmark workloads, defined in PyTorch. Prints one JSON line per workload.

A workload is a function that prepares its inputs and returns the step to time. Every step
allocates its result, inputs are random, and the figure is the median seconds per step.
../workloads.cpp has the same workloads in Weft.
"""

import argparse
import io
import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Step = Callable[[], object]
MakeOptimizer = Callable[..., torch.optim.Optimizer]


def lenet5() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(256, 120), nn.ReLU(),
        nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10),
    )  # fmt: skip


def mlp(*widths: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = (
            nn.Identity()
            if stride == 1
            else nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            )
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return (y + self.downsample(x)).relu()


def resnet18() -> nn.Module:
    stages = [(64, 64, 1), (64, 128, 2), (128, 256, 2), (256, 512, 2)]
    blocks = [b for i, o, s in stages for b in (BasicBlock(i, o, s), BasicBlock(o, o, 1))]
    return nn.Sequential(
        nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64), nn.ReLU(),
        nn.MaxPool2d(3, 2, 1), *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000),
    )  # fmt: skip


class GptBlock(nn.Module):
    def __init__(self, width: int, heads: int):
        super().__init__()
        self.heads = heads
        self.ln1, self.ln2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.ln1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.proj(y.transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.ln2(x)), approximate="tanh"))


class Gpt(nn.Module):
    def __init__(
        self,
        vocab: int = 4096,
        context: int = 256,
        width: int = 256,
        heads: int = 4,
        layers: int = 4,
    ):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocab, width), nn.Embedding(context, width)
        self.blocks = nn.Sequential(*(GptBlock(width, heads) for _ in range(layers)))
        self.ln, self.head = nn.LayerNorm(width), nn.Linear(width, vocab, bias=False)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.tokens(ids) + self.positions.weight[: ids.shape[1]]
        return self.head(self.ln(self.blocks(x))).flatten(0, 1)


def exported(model: nn.Module, x: Tensor) -> Step:
    import onnxruntime

    file = io.BytesIO()
    torch.onnx.export(model, (x,), file, dynamo=False, input_names=["x"], opset_version=20)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    runner, feed = onnxruntime.InferenceSession(file.getvalue(), options), {"x": x.numpy()}
    return lambda: runner.run(None, feed)


def workloads(mode: str, device: torch.device) -> dict[str, Callable[[], Step]]:
    def laid_out(x: Tensor) -> Tensor:
        images = mode != "eager" and x.dim() == 4
        return x.contiguous(memory_format=torch.channels_last) if images else x

    def prepared(model: nn.Module) -> nn.Module:
        if mode != "eager":
            model = model.to(memory_format=torch.channels_last)
        return torch.compile(model) if mode == "compile" else model

    def op(
        fn: Callable[..., Tensor],
        *shapes: tuple[int, ...],
        dtype: torch.dtype = torch.float32,
        images: bool = False,
    ) -> Step:
        inputs = [torch.randn(shape).to(dtype) for shape in shapes]
        inputs = [laid_out(x) for x in inputs] if images else inputs
        fn = torch.compile(fn) if mode == "compile" else fn
        return lambda: fn(*inputs)

    def train(model: nn.Module, x: Tensor, y: Tensor, optimizer: MakeOptimizer) -> Step:
        model, x = prepared(model), laid_out(x)
        opt = optimizer(model.parameters(), lr=1e-3, fused=True)

        def step() -> None:
            opt.zero_grad()
            F.cross_entropy(model(x), y).backward()
            opt.step()

        return step

    def infer(model: nn.Module, x: Tensor) -> Step:
        if mode == "onnxruntime":
            return exported(model.eval(), x)
        model, x = prepared(model.eval()), laid_out(x)
        return torch.no_grad()(lambda: model(x))

    def labels(classes: int, *shape: int) -> Tensor:
        return torch.randint(classes, shape)

    def sgd(parameters: Iterable[Tensor], **options: object) -> torch.optim.Optimizer:
        return torch.optim.SGD(parameters, momentum=0.9, **options)

    adamw, big, attention = torch.optim.AdamW, (4096, 4096), (4, 8, 512, 64)
    return {
        "train/lenet5": lambda: train(lenet5(), torch.randn(100, 1, 28, 28), labels(10, 100), sgd),
        "train/mlp": lambda: train(
            mlp(784, 512, 256, 10), torch.randn(128, 784), labels(10, 128), adamw
        ),
        "train/tiny_mlp": lambda: train(
            mlp(16, 64, 64, 4), torch.randn(32, 16), labels(4, 32), adamw
        ),
        "train/resnet18": lambda: train(
            resnet18(), torch.randn(16, 3, 128, 128), labels(1000, 16), sgd
        ),
        "train/gpt": lambda: train(Gpt(), labels(4096, 8, 256), labels(4096, 2048), adamw),
        "infer/lenet5": lambda: infer(lenet5(), torch.randn(1000, 1, 28, 28)),
        "infer/resnet18": lambda: infer(resnet18(), torch.randn(1, 3, 224, 224)),
        "infer/gpt": lambda: infer(Gpt(), labels(4096, 1, 256)),
        "op/matmul_64": lambda: op(torch.matmul, (64, 64), (64, 64)),
        "op/matmul_256": lambda: op(torch.matmul, (256, 256), (256, 256)),
        "op/matmul_2048": lambda: op(torch.matmul, (2048, 2048), (2048, 2048)),
        "op/matmul_2048_bf16": lambda: op(
            torch.matmul, (2048, 2048), (2048, 2048), dtype=torch.bfloat16
        ),
        "op/linear_one_row": lambda: op(F.linear, (1, 4096), big),
        "op/conv3x3": lambda: op(
            lambda x, w: F.conv2d(x, w, padding=1), (8, 128, 28, 28), (128, 128, 3, 3), images=True
        ),
        "op/conv_depthwise": lambda: op(
            lambda x, w: F.conv2d(x, w, padding=1, groups=128),
            (8, 128, 56, 56),
            (128, 1, 3, 3),
            images=True,
        ),
        "op/max_pool": lambda: op(
            lambda x: F.max_pool2d(x, 3, 2, 1), (8, 64, 112, 112), images=True
        ),
        "op/attention": lambda: op(
            lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
            attention,
            attention,
            attention,
        ),
        "op/add_16": lambda: op(torch.add, (16,), (16,)),
        "op/add_1m": lambda: op(torch.add, (1024, 1024), (1024, 1024)),
        "op/add_broadcast": lambda: op(torch.add, big, (4096,)),
        "op/exp_1m": lambda: op(torch.exp, (1024, 1024)),
        "op/tanh_1m": lambda: op(torch.tanh, (1024, 1024)),
        "op/sin_1m": lambda: op(torch.sin, (1024, 1024)),
        "op/gelu_1m": lambda: op(F.gelu, (1024, 1024)),
        "op/sum_rows": lambda: op(lambda x: x.sum(1), big),
        "op/sum_columns": lambda: op(lambda x: x.sum(0), big),
        "op/argmax_rows": lambda: op(lambda x: x.argmax(1), big),
        "op/softmax": lambda: op(lambda x: x.softmax(-1), (1024, 1024)),
        "op/layer_norm": lambda: op(
            lambda x, w, b: F.layer_norm(x, (1024,), w, b), (1024, 1024), (1024,), (1024,)
        ),
        "op/transpose_copy": lambda: op(lambda x: x.T.contiguous(), big),
        "op/randn_1m": lambda: op(lambda: torch.randn(1024, 1024, device=device)),
    }


def mean_seconds(step: Step, device: torch.device, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return (time.perf_counter() - start) / repeats


def median_seconds(step: Step, device: torch.device, budget: float) -> float:
    for _ in range(3):
        estimate = mean_seconds(step, device, 1)
        # Warming up is nothing beside such a step, as in bfloat16 on a processor that lacks it.
        if estimate > 5 and device.type == "cpu":
            return estimate
    repeats = max(1, int(0.01 / estimate))
    samples: list[float] = []
    deadline = time.perf_counter() + budget
    while len(samples) < 5 or time.perf_counter() < deadline:
        samples.append(mean_seconds(step, device, repeats))
    return statistics.median(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument(
        "--mode", choices=["eager", "channels_last", "compile", "onnxruntime"], default="eager"
    )
    parser.add_argument("--seconds", type=float, default=1.0, help="time spent on each workload")
    parser.add_argument("--device", type=torch.device, default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--no-tf32", action="store_true", help="keep convolutions in float32")
    parser.add_argument(
        "--on-request",
        action="store_true",
        help="time each workload that a line of the input names",
    )
    args = parser.parse_args()
    if args.device.type == "cuda" and not torch.cuda.is_available():
        parser.error(f"PyTorch {torch.__version__} finds no CUDA device")
    if args.no_tf32:
        torch.backends.cudnn.allow_tf32 = False
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)
    known = workloads(args.mode, args.device)
    chosen = (name for name in known if name.startswith(tuple(args.prefixes)))
    for name, requests in itertools.groupby(
        map(str.strip, sys.stdin) if args.on_request else chosen
    ):
        # Only the preparation: a default device would add to the cost of every timed call.
        with args.device:
            step = known[name]()
        for _ in requests:
            seconds = median_seconds(step, args.device, args.seconds)
            print(json.dumps({"name": name, "mode": args.mode, "seconds": seconds}), flush=True)


if __name__ == "__main__":
    main()
