"""Measures the models' peak memory beside PyTorch's, and their speed with the batch and threads."""

import argparse
import json
import tempfile
from pathlib import Path

from common import BUILD, HERE, PEERS, Command, output_of

SCALE = 10


def measure(command: Command) -> tuple[float, float]:
    """Seconds a step, and the process's peak in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder, "peak")
        timed: Command = ["time", "--format=%M", "--output", peak, *command, "--seconds", "0.5"]
        return json.loads(output_of(timed))["seconds"], int(peak.read_text()) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench --growth", description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=["train/", "infer/"])
    parser.add_argument("--rounds", type=int, default=3, help="each batch keeps its best")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    weft = BUILD / "bin/weft-bench"

    print(f"{'':18}{'peak MiB':>18}{f'at {SCALE} times the batch':>33}{'on one thread':>16}")
    print(
        f"{'workload':18}{'stock':>9}{'weft':>9}{'share':>9}"
        f"{'x time':>12}{'x memory':>12}{'x time':>16}"
    )
    for name in output_of([weft, "--list", *args.prefixes]).split():
        _, theirs = measure([PEERS / "mkl/bin/python", HERE / "torch_workloads.py", name])
        small, large, alone = [], [], []
        for _ in range(args.rounds):
            small.append(measure([weft, name]))
            large.append(measure([weft, name, "--scale", str(SCALE)]))
            alone.append(measure([weft, name, "--threads", "1"]))
        (time, peak), (large_time, large_peak) = min(small), min(large)
        print(
            f"{name:18}{theirs:9.0f}{peak:9.0f}{peak / theirs:9.2f}"
            f"{large_time / time:12.1f}{large_peak / peak:12.1f}{min(alone)[0] / time:16.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
