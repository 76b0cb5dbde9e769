"""Measures the models' peak memory beside PyTorch's, and their speed with the batch and threads."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from common import BUILD, HERE, PEERS, Command, output_of
from sides import Side

SCALE = 10


def peak_mib(command: Command) -> float:
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder, "peak")
        output_of(["time", "--format=%M", "--output", peak, *command, "--seconds", "0.5"])
        return int(peak.read_text()) / 1024


def best_seconds(name: str, commands: list[Command], rounds: int) -> list[float]:
    """Each command's best turn at the workload."""
    with ExitStack() as stack:
        sides = [
            stack.enter_context(Side([*command, "--on-request", "--seconds=0.3"]))
            for command in commands
        ]
        turns = [[side.ask(name)["seconds"] for side in sides] for _ in range(rounds)]
    return [min(seconds) for seconds in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench --growth", description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=["train/", "infer/"])
    parser.add_argument("--rounds", type=int, default=3, help="each batch keeps its best")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    weft = BUILD / "bin/weft-bench"
    large: Command = [weft, f"--scale={SCALE}"]

    print(f"{'':18}{'peak MiB':>18}{f'at {SCALE} times the batch':>33}{'on one thread':>16}")
    print(
        f"{'workload':18}{'stock':>9}{'weft':>9}{'share':>9}"
        f"{'x time':>12}{'x memory':>12}{'x time':>16}"
    )
    for name in output_of([weft, "--list", *args.prefixes]).split():
        theirs = peak_mib([PEERS / "mkl/bin/python", HERE / "torch_workloads.py", name])
        peak, large_peak = peak_mib([weft, name]), peak_mib([*large, name])
        time, large_time, alone = best_seconds(
            name, [[weft], large, [weft, "--threads=1"]], args.rounds
        )
        print(
            f"{name:18}{theirs:9.0f}{peak:9.0f}{peak / theirs:9.2f}"
            f"{large_time / time:12.2f}{large_peak / peak:12.1f}{alone / time:16.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
