"""Measures what using Weft costs, beside libtorch: size, compile time and start-up.

Each time is the best of its rounds, in which the two sides take turns.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import BUILD, HERE, PEERS, ROOT, Command, output_of

STARTS_PER_ROUND = 10


@dataclass
class Side:
    name: str
    library: Path
    includes: list[Path]
    links: list[str]
    training_program: Path
    adding_program: Path

    def compile(self, source: Path, program: Path) -> Command:
        folder = self.library.parent
        return [
            *("g++", "-std=c++20", "-O2", source, "-o", program),
            *(f"-I{include}" for include in self.includes),
            *(f"-L{folder}", f"-Wl,-rpath,{folder}", *self.links),
        ]


WEFT = Side(
    name="weft",
    library=BUILD / "lib/libweft.so",
    includes=[ROOT / "include"],
    links=["-lweft"],
    training_program=ROOT / "examples/lenet5.cpp",
    adding_program=HERE / "programs/add_weft.cpp",
)
LIBTORCH = Side(
    name="libtorch",
    library=PEERS / "mkl/lib/libtorch_cpu.so",
    includes=[PEERS / "mkl/include", PEERS / "mkl/include/torch/csrc/api/include"],
    links=["-ltorch_cpu", "-lc10"],
    training_program=HERE / "programs/lenet5_libtorch.cpp",
    adding_program=HERE / "programs/add_libtorch.cpp",
)
SIDES = [WEFT, LIBTORCH]


def seconds(command: Command) -> float:
    start = time.perf_counter()
    output_of(command)
    return time.perf_counter() - start


def best_seconds(commands: list[Command], rounds: int) -> list[float]:
    times = [[seconds(command) for command in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def stripped_bytes(library: Path, scratch: Path) -> int:
    output_of(["strip", library, "-o", scratch / "stripped"])
    return (scratch / "stripped").stat().st_size


def peak_kibibytes(program: Path, scratch: Path) -> int:
    # A child of this process would inherit Python's own peak.
    output_of(["time", "--format=%M", "--output", scratch / "peak", program])
    return int((scratch / "peak").read_text())


def report(what: str, figures: list[float]) -> None:
    ours, theirs = figures
    print(f"{what:40}{ours:10.2f}{theirs:10.2f}{theirs / ours:8.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench --costs", description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")

    print(f"{'cost':40}{WEFT.name:>10}{LIBTORCH.name:>10}{'x less':>8}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        report("stripped library, MB", [stripped_bytes(s.library, scratch) / 1e6 for s in SIDES])

        builds = [side.compile(side.training_program, scratch / "lenet5") for side in SIDES]
        report("compiling and linking LeNet-5, s", best_seconds(builds, rounds))

        adders = [scratch / side.name for side in SIDES]
        for side, adder in zip(SIDES, adders, strict=True):
            output_of(side.compile(side.adding_program, adder))
        starts = best_seconds([[adder] for adder in adders], rounds * STARTS_PER_ROUND)
        report("a process that adds two tensors, ms", [start * 1e3 for start in starts])
        report("its peak memory, MiB", [peak_kibibytes(a, scratch) / 1024 for a in adders])


if __name__ == "__main__":
    main()
