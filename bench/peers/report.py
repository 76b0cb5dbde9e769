"""Turns one run's timings into the table and the chart of docs/performance.md."""

import json
import math
import statistics
from dataclasses import dataclass
from pathlib import Path

from common import BUILD, output_of
from work import WORK

PEER_NAMES = {
    "stock": "Stock PyTorch",
    "torch-mkl": "PyTorch, MKL",
    "torch-openblas": "PyTorch, OpenBLAS",
    "onnxruntime": "ONNX Runtime",
}


@dataclass
class Result:
    name: str
    seconds: dict[str, float]

    @property
    def peer(self) -> str:
        return min(self.seconds.keys() - {"weft"}, key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.peer] / self.seconds["weft"]


class Limits:
    """What this machine can do at best, measured now."""

    def __init__(self, threads: int) -> None:
        sizes = sorted({work.bytes for work in WORK.values()} | {1 << 29})
        found = json.loads(output_of([BUILD / "bin/weft-limits", *map(str, [threads, *sizes])]))
        self.flops: float = found.pop("flops")
        self.bandwidths = {int(size): rate for size, rate in found.items()}

    def bandwidth(self, size: int) -> float:
        # A smaller working set is never slower, but for noise.
        return float(max(rate for other, rate in self.bandwidths.items() if other >= size))

    def share(self, result: Result) -> float:
        work = WORK[result.name]
        least = max(2 * work.multiply_adds / self.flops, work.bytes / self.bandwidth(work.bytes))
        return least / result.seconds["weft"]


def summary(results: list[Result]) -> list[str]:
    lines = []
    for kind, prefixes in (("models", ("train/", "infer/")), ("ops", ("op/",))):
        if ratios := [result.ratio for result in results if result.name.startswith(prefixes)]:
            mean = statistics.geometric_mean(ratios)
            lines.append(f"The geometric mean of the {len(ratios)} {kind} is {mean:.2f}.")
    # Without bfloat16 instructions, PyTorch's time for that op would swamp the mean.
    if rest := [r.ratio for r in results if r.name.startswith("op/") and "bf16" not in r.name]:
        lines.append(f"Without bfloat16, it is {statistics.geometric_mean(rest):.2f}.")
    return lines


def table(results: list[Result], limits: Limits) -> str:
    lines = [
        "| Workload | Stock PyTorch | Best peer | Which | Weft | Ratio | Target | Of the limit |",
        "|---|--:|--:|---|--:|--:|--:|--:|",
    ]
    for result in results:
        stock, peer, ours = (result.seconds[who] * 1e3 for who in ("stock", result.peer, "weft"))
        target = WORK[result.name].target
        lines.append(
            f"| `{result.name}` | {stock:.4g} | {peer:.4g} | {PEER_NAMES[result.peer]} | {ours:.4g}"
            f" | {result.ratio:.2f} | {target:g}{'' if result.ratio >= target else ', missed'}"
            f" | {limits.share(result):.0%} |"
        )
    machine = (
        f"The machine's limits were {limits.flops / 1e9:.0f} GFLOP/s and"
        f" {limits.bandwidth(1 << 29) / 1e9:.0f} GB/s from main memory."
    )
    return "\n".join([*lines, "", *summary(results), machine, ""])


def chart(results: list[Result]) -> str:
    """A bar for each ratio, on a logarithmic axis from 1/2 to 16."""
    row, top, origin, doubling = 18, 44, 250, 90
    bottom = top + row * len(results)

    def x_of(ratio: float) -> float:
        return round(origin + doubling * math.log2(min(max(ratio, 0.5), 16)), 1)

    shapes = ['<text x="10" y="18" font-weight="bold">Times as fast as the best peer</text>']
    for tick in (0.5, 1, 2, 4, 8, 16):
        colour = "#444" if tick == 1 else "#ddd"
        shapes.append(f'<path d="M{x_of(tick)} {top - 4}V{bottom}" stroke="{colour}"/>')
        shapes.append(f'<text x="{x_of(tick)}" y="{top - 8}" text-anchor="middle">{tick}</text>')
    for i, result in enumerate(results):
        y = top + i * row
        left, right = sorted([origin, x_of(result.ratio)])
        colour = "#2a7ab9" if result.ratio >= 1 else "#d9822b"
        shapes += [
            f'<text x="10" y="{y + 12}">{result.name}</text>',
            f'<path d="M{left} {y + 8}H{right}" stroke="{colour}" stroke-width="12"/>',
            f'<text x="{right + 4}" y="{y + 12}">{result.ratio:.3g}</text>',
        ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{bottom + 10}"'
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    )
    return "\n".join([opening, *shapes, "</svg>", ""])


def write_report(results: list[Result], threads: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "speed.md").write_text(table(results, Limits(threads)))
    (folder / "speed.svg").write_text(chart(results))
