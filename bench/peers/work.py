"""Each workload's target, and the least work in one of its steps."""

from dataclasses import dataclass

FLOAT = 4
MILLION = 1024 * 1024 * FLOAT
BIG = 4096 * 4096 * FLOAT


@dataclass
class Work:
    # Of products and convolutions, by the direct algorithm.
    multiply_adds: float = 0
    # Read and written, where that is what bounds the step.
    bytes: int = 0
    # Times as fast as the best peer.
    target: float = 0.9


def training(layers: list[float], batch: int, target: float) -> Work:
    """Each layer also has two gradients, but for the first, whose input needs none."""
    return Work(batch * (3 * sum(layers) - layers[0]), target=target)


def resnet18(side: int) -> list[float]:
    layers: list[float] = [(side // 2) ** 2 * 147 * 64, 4 * (side // 4) ** 2 * 9 * 64**2]
    for stage in (1, 2, 3):
        pixels, width = (side // 4 >> stage) ** 2, 64 << stage
        layers.append(pixels * width**2 * (9 / 2 + 1 / 2 + 3 * 9))
    return [*layers, 512 * 1000]


LENET5: list[float] = [24**2 * 25 * 6, 8**2 * 150 * 16, 256 * 120, 120 * 84, 84 * 10]
# For 256 tokens: the embeddings, four blocks with causal attention, and the head.
GPT: list[float] = [0, 4 * 256 * (12 * 256**2 + 256 * 256), 256 * 256 * 4096]

WORK = {
    "train/lenet5": training(LENET5, 100, 2.5),
    "train/mlp": training([784 * 512, 512 * 256, 256 * 10], 128, 1.25),
    "train/tiny_mlp": training([16 * 64, 64 * 64, 64 * 4], 32, 6),
    "train/resnet18": training(resnet18(128), 16, 1.05),
    "train/gpt": training(GPT, 8, 1.15),
    "infer/lenet5": Work(1000 * sum(LENET5), target=1.5),
    "infer/resnet18": Work(sum(resnet18(224)), target=1),
    "infer/gpt": Work(sum(GPT), target=1.15),
    "op/matmul_64": Work(64**3),
    "op/matmul_256": Work(256**3),
    "op/matmul_2048": Work(2048**3),
    "op/matmul_2048_bf16": Work(2048**3),
    "op/linear_one_row": Work(bytes=BIG),
    "op/conv3x3": Work(8 * 28**2 * 9 * 128**2),
    "op/conv_depthwise": Work(bytes=2 * 8 * 128 * 56**2 * FLOAT),
    "op/max_pool": Work(bytes=8 * 64 * (112**2 + 56**2) * FLOAT),
    "op/attention": Work(4 * 8 * 512 * 512 * 64),
    "op/add_16": Work(bytes=3 * 16 * FLOAT, target=8),
    "op/add_1m": Work(bytes=3 * MILLION),
    "op/add_broadcast": Work(bytes=2 * BIG),
    "op/exp_1m": Work(bytes=2 * MILLION),
    "op/tanh_1m": Work(bytes=2 * MILLION),
    "op/sin_1m": Work(bytes=2 * MILLION),
    "op/gelu_1m": Work(bytes=2 * MILLION),
    "op/sum_rows": Work(bytes=BIG),
    "op/sum_columns": Work(bytes=BIG),
    "op/argmax_rows": Work(bytes=BIG),
    "op/softmax": Work(bytes=2 * MILLION),
    "op/layer_norm": Work(bytes=2 * MILLION),
    "op/transpose_copy": Work(bytes=2 * BIG),
    "op/randn_1m": Work(bytes=MILLION),
}
