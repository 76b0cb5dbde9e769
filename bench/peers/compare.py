"""Times Weft beside every peer, in interleaved rounds, and prints the ratios.

Each side's figure is its best round, because noise on a shared machine only ever adds time.
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from pathlib import Path

from common import BUILD, HERE, PEERS, Command, output_of

# Freed memory stays mapped, on huge pages, and OpenBLAS picks its own kernel.
TUNED = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
TUNED["GLIBC_TUNABLES"] = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=8589934592:glibc.malloc.hugetlb=1"
)


def contenders(weft: Path, names: list[str]) -> dict[str, tuple[Command, dict[str, str] | None]]:
    """Each side's command and environment. "stock" is PyTorch with its defaults."""

    def torch(build: str, mode: str, names: list[str]) -> Command:
        return [PEERS / build / "bin/python", HERE / "torch_workloads.py", "--mode", mode, *names]

    found: dict[str, tuple[Command, dict[str, str] | None]] = {
        "weft": ([weft, *names], None),
        "stock": (torch("mkl", "eager", names), None),
        "torch-mkl": (torch("mkl", "channels_last", names), TUNED),
        "torch-openblas": (torch("openblas", "channels_last", names), TUNED),
    }
    if inference := [name for name in names if name.startswith("infer/")]:
        found["onnxruntime"] = (torch("openblas", "onnxruntime", inference), TUNED)
    return found


def print_table(best: dict[str, dict[str, float]]) -> None:
    print(
        f"{'workload':22}{'stock ms':>10}{'best ms':>10}  {'best peer':16}"
        f"{'weft ms':>10}{'x stock':>9}{'x best':>8}"
    )
    for name, times in best.items():
        if "stock" not in times:
            raise SystemExit(f"{name} has no twin in torch_workloads.py")
        ours, stock = times["weft"], times["stock"]
        theirs, peer = min((seconds, who) for who, seconds in times.items() if who != "weft")
        print(
            f"{name:22}{stock * 1e3:10.4g}{theirs * 1e3:10.4g}  {peer:16}"
            f"{ours * 1e3:10.4g}{stock / ours:9.2f}{theirs / ours:8.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("prefixes", nargs="*", help="only workloads whose names start with these")
    parser.add_argument("--weft", type=Path, default=BUILD / "bin/weft-bench", help="its path")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=0.5, help="per workload, side and round")
    parser.add_argument("--json", type=Path, help="also write each side's best seconds here")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    weft = args.weft.resolve()
    names = output_of([weft, "--list", *args.prefixes]).split()
    flags = ["--threads", str(args.threads), "--seconds", str(args.seconds)]
    best: dict[str, dict[str, float]] = defaultdict(dict)
    for number in range(1, args.rounds + 1):
        print(f"round {number} of {args.rounds}", file=sys.stderr)
        for who, (command, env) in contenders(weft, names).items():
            for row in map(json.loads, output_of([*command, *flags], env).splitlines()):
                times = best[row["name"]]
                times[who] = min(row["seconds"], times.get(who, row["seconds"]))

    print_table({name: best[name] for name in names})
    if args.json:
        args.json.write_text(json.dumps(best, indent=1))


if __name__ == "__main__":
    main()
